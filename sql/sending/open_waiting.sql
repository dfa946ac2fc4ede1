-- Opens the dialogs that were waiting for a service or a route to it. A sender that is in a transaction
-- is left for its own next send, for a receiver that finds nothing, or for a host. True if any opened here.
create or replace function soda.open_waiting(service text)
returns boolean language plpgsql as $$
declare
  e soda.endpoint;
  target soda.service;
  link_id int;
  keys int := 0;
  delivered boolean := false;
begin
  if not exists (select from soda.service s where s.name = service collate "C") and soda.routes_for(service, false) is null then
    return false;
  end if;
  for e in
    select x.* from (select distinct t.handle from soda.transmission t where t.to_service = service collate "C") w,
      lateral (select * from soda.endpoint x where x.handle = w.handle offset 0) x
  loop
    target := soda.lock_service(service);
    link_id := soda.dialog_link(e, target);
    continue when link_id = 0;
    if soda.is_post_group(e.group_id) then
      -- Each key takes a place in the lock table, so the rest are left for later too.
      keys := keys + 1;
      continue when keys > 500;
    end if;
    continue when not soda.try_lock_group(e.group_id);
    e := soda.lock_endpoint(e.handle);
    continue when e.handle is null or e.far_opened or e.errored or e.expires_at <= clock_timestamp();
    if (soda.open_target(e, target, link_id)).handle is null then
      perform soda.refuse_contract(e);
    else
      delivered := delivered or link_id is null;
    end if;
  end loop;
  return delivered;
end $$;
