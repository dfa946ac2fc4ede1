-- Whether a new partition would take over keys whose earlier posts may still wait somewhere else.
create or replace function soda.would_reorder(route soda.route)
returns boolean language plpgsql stable as $$
begin
  return route.partition is not null and (
    exists (
      select from soda.link k
      where k.id is distinct from route.link_id and (
        exists (select from soda.outbound_lane l where l.link_id = k.id and l.name = route.service)
        or exists (select from soda.outgoing o where o.link_id = k.id and o.service = route.service)))
    or route.address <> 'LOCAL' and exists (
      select from soda.service s, soda.message m where s.name = route.service and m.service_id = s.id and m.key is not null));
end $$;
