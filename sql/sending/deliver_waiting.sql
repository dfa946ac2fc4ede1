-- Opens the dialogs that were waiting for a service of this queue to exist. A sender that is in a
-- transaction is left for its own next send, for a receiver that finds nothing, or for a host.
create or replace function soda.deliver_waiting(queue_id int)
returns boolean language plpgsql as $$
#variable_conflict use_variable
declare
  e soda.endpoint;
  target soda.service;
  keys int := 0;
  delivered boolean := false;
begin
  for e in
    select x.* from soda.service s,
      lateral (select distinct t.handle from soda.transmission t where t.to_service = s.name) w,
      lateral (select * from soda.endpoint x where x.handle = w.handle offset 0) x
    where s.queue_id = queue_id
  loop
    if soda.is_post_group(e.group_id) then
      -- Each key takes a place in the lock table, so the rest are left for later too.
      keys := keys + 1;
      continue when keys > 500;
    end if;
    continue when not soda.try_lock_group(e.group_id);
    e := soda.lock_endpoint(e.handle);
    continue when e.handle is null or e.far_opened or e.errored or e.expires_at <= clock_timestamp();
    target := soda.lock_service(e.far_service);
    continue when target.id is null;
    if (soda.open_target(e, target)).handle is null then
      perform soda.refuse_contract(e);
    else
      delivered := true;
    end if;
  end loop;
  return delivered;
end $$;
