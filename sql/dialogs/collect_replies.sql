-- Returns the answer to each of these requests that has one, and ends its dialog. A reply comes
-- before the EndDialog or Error that follows it.
create or replace function soda.collect_replies(handles uuid[])
returns table (handle uuid, message_type_name text, body bytea) language plpgsql security definer as $$
begin
  for handle, message_type_name, body in
    select h, (select t.name from soda.message_type t where t.id = m.message_type_id), m.body
    from unnest(handles) h, lateral (
      select m.* from soda.message m where m.handle = h
      order by m.message_type_id in (select t.id from soda.message_type t where t.built_in), m.id limit 1
    ) m
    where m.hold is null
  loop
    declare
      e soda.endpoint := soda.lock_endpoint(handle);
    begin
      continue when e.abandon_at is null or e.ended;
      perform soda.end_endpoint(e, null, null);
      return next;
    end;
  end loop;
end $$;
