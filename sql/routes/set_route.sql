-- Applies the arguments that are not null, and finds the route's link.
create or replace function soda.set_route(
  route soda.route, address text, credential text, broker_instance uuid, lifetime interval, mirror_address text, allow text[]
) returns soda.route language plpgsql as $$
#variable_conflict use_variable
declare
  problem text;
begin
  route.address := case when upper(address) = 'LOCAL' then 'LOCAL' else coalesce(address, route.address) end;
  route.mirror_address := nullif(coalesce(mirror_address, route.mirror_address), '');
  route.broker_instance := coalesce(broker_instance, route.broker_instance);
  route.expires_at := coalesce(clock_timestamp() + lifetime, route.expires_at);
  route.allow := coalesce(soda.check_names('service', allow), route.allow);
  problem := case
    when lifetime <= '0' then 'its lifetime is not above zero'
    when route.service is null and (route.broker_instance is not null or route.partition is not null)
      then 'a broker instance or a partition needs a service'
    when route.partition < 0 then 'its partition is negative'
    when route.partition is not null and route.expires_at is not null then 'a partition that expired would move its keys'
    when route.mirror_address is not null and route.address !~* '^https?:' then 'only a URL can have a mirror'
    when (credential is not null or route.allow <> '{}') and route.address ~ '^(LOCAL$|peer:)'
      then 'that address takes neither a credential nor allow'
    else (
      select format('route "%s" of the same service %s', r.name,
        case when r.partition = route.partition then 'has that partition' when r.partition is null then 'has no partition'
          else 'has a partition, so this needs one too' end)
      from soda.route r
      where r.service = route.service and r.id <> route.id
        and (r.partition = route.partition or (r.partition is null) <> (route.partition is null))
      limit 1)
  end;
  if problem is not null then
    raise exception 'route "%" is not valid: %', route.name, problem using errcode = 'SB001', hint = 'See docs/routes.md.';
  end if;

  route.link_id := soda.connect_route(route, credential);
  update soda.route r
  set address = route.address, mirror_address = route.mirror_address, broker_instance = route.broker_instance,
    expires_at = route.expires_at, allow = route.allow, link_id = route.link_id
  where r.id = route.id;
  return route;
end $$;
