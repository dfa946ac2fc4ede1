create or replace function soda.create_route(
  name text,
  service text,
  address text,
  credential text default null,
  broker_instance uuid default null,
  lifetime interval default null,
  mirror_address text default null,
  partition int default null,
  allow text[] default '{}',
  paused boolean default null
) returns void language plpgsql security definer as $$
#variable_conflict use_variable
declare
  route soda.route;
begin
  perform soda.check_unused_name('route', 'soda.route', name), soda.check_name('service', coalesce(service, '*'));
  perform soda.refuse_built_in('service', s.name, s.built_in) from soda.service s where s.name = service collate "C";
  perform soda.exclude_senders(coalesce(service, ''));
  insert into soda.route as r (name, service, address, partition, since_id)
  values (name, service, '', partition, coalesce(pg_sequence_last_value('soda.message_id'), 0))
  returning r.* into route;
  route := soda.set_route(route, coalesce(address, ''), credential, broker_instance, lifetime, mirror_address, allow);
  update soda.route r set paused = coalesce(paused, soda.would_reorder(route)) where r.id = route.id;
  -- A service's partitions come one by one, and a later one may be LOCAL.
  perform soda.reroute(service, may_take_backlog => partition is null);
end $$;
