-- Why a dialog or a post has no way to its service, and the route that is at fault, if one is.
create or replace function soda.why_unrouted(
  service text, broker_instance uuid, is_dialog boolean, out wait_reason text, out status text, out route_name text
) language plpgsql stable security definer as $$
#variable_conflict use_variable
declare
  is_here boolean := exists (select from soda.service s where s.name = service collate "C");
  route soda.route;
begin
  select * into route from soda.route r
  where r.service = service collate "C" or r.service is null and not is_here
  order by coalesce(r.expires_at <= now(), false), r.service is null, r.paused desc, r.link_id is null and r.address <> 'LOCAL' desc, r.id
  limit 1;
  if route.expires_at <= now() and not is_here then
    wait_reason := 'no_route';
    status := format('Route "%s" has expired.', route.name);
    route_name := route.name;
  elsif route.paused then
    wait_reason := 'route_paused';
    status := format('Route "%s" is paused.', route.name);
    route_name := route.name;
  elsif route.link_id is null and route.address <> 'LOCAL' then
    wait_reason := 'no_credential';
    status := format('Route "%s" has no credential.', route.name);
    route_name := route.name;
  elsif broker_instance <> (select b.id from soda.broker b) then
    wait_reason := 'no_route';
    status := format('No route to service "%s" leads to broker instance %s.', service, broker_instance);
  elsif not is_here and route.link_id is null then
    wait_reason := 'unknown_service';
    status := format('Service "%s" does not exist.', service);
  elsif is_dialog then
    wait_reason := 'no_host';
    status := format('Service "%s" is new. A host or its next receive will deliver this.', service);
  else
    wait_reason := 'no_route';
    status := format('Service "%s" has no route, and here it does not take this message.', service);
  end if;
end $$;
