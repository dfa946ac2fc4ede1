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
begin
  perform soda.set_route(route, address, credential, broker_instance, lifetime, mirror_address, allow);
  update soda.route r set paused = coalesce(paused, r.paused) where r.id = route.id;
  perform soda.reroute(route.service);
end $$;
