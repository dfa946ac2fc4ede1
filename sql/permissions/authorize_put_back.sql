-- The client describes what it puts back, so all of it must lie within the client's own queue.
create or replace function soda.authorize_put_back(m soda.message)
returns void language plpgsql stable as $$
begin
  perform soda.authorize('receive', soda.queue_name(m.service_id)),
    soda.authorize('receive', (select q.name from soda.queue q where q.id = m.queue_id));
  if (
    coalesce((select e.service_id = m.service_id from soda.endpoint e where e.handle = m.handle), true)
    and coalesce(
      (select g.service_id = m.service_id from soda.conversation_group g where g.id = m.group_id),
      soda.is_own_post_group(m.group_id, m.service_id, m.key))
  ) is not true then
    raise exception 'message % is not one that this role received', m.id
      using errcode = 'SB050', hint = 'Put back only what soda.claim returned.';
  end if;
end $$;
