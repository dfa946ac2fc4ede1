-- Moves a kept copy's lanes on to where the far side stands. Returns the services whose incoming
-- messages went only to the original.
create or replace function soda.catch_up(link_id int, state jsonb)
returns text[] language plpgsql as $$
#variable_conflict use_variable
declare
  behind record;
  missed text[] := '{}';
begin
  perform soda.lock_link(link_id, 'inbound');
  for behind in select * from soda.lanes_behind(link_id, state) loop
    if behind.outbound then
      perform soda.renumber_lane(link_id, behind.lane, behind.mark);
    else
      delete from soda.inbound_lane l where l.link_id = link_id and l.name = behind.lane;
      insert into soda.inbound_lane (link_id, name, received, token)
      values (link_id, behind.lane, (behind.mark ->> 'acknowledged')::bigint, (behind.mark ->> 'token')::uuid);
      missed := missed || behind.lane;
    end if;
  end loop;
  perform soda.probe_dialogs(link_id);
  update soda.link l set asks = null where l.id = link_id;
  return array_remove(missed, '');
end $$;
