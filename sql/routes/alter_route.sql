-- A null argument changes nothing.
create or replace function soda.alter_route(
  name text,
  address text default null,
  credential text default null,
  broker_instance uuid default null,
  lifetime interval default null,
  mirror_address text default null,
  allow text[] default null,
  paused boolean default null
) returns void language plpgsql security definer as $$
#variable_conflict use_variable
declare
  route soda.route := soda.lock_route(name);
  changed soda.route := soda.set_route(route, address, credential, broker_instance, lifetime, mirror_address, allow);
begin
  update soda.route r
  set paused = coalesce(paused, r.paused or changed.link_id is distinct from route.link_id and soda.would_overtake(changed))
  where r.id = route.id;
  perform soda.reroute(route.service);
end $$;
