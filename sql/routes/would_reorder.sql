-- Whether a new route would take over keys whose earlier posts, or whose rows, may be somewhere else.
create or replace function soda.would_reorder(route soda.route)
returns boolean language plpgsql stable as $$
begin
  return soda.would_overtake(route) or route.partition is not null and (
    exists (
      select from soda.link k
      where k.id is distinct from route.link_id and (
        exists (select from soda.outbound_lane l where l.link_id = k.id and l.name = route.service)
        or exists (select from soda.outgoing o where o.link_id = k.id and o.service = route.service)))
    -- Posts that have been handled here leave no trace, so any message since counts.
    or exists (
      select from soda.route r
      where r.service = route.service and r.address = 'LOCAL' and r.id <> route.id and r.since_id < route.since_id)
    or route.address <> 'LOCAL' and exists (
      select from soda.service s, soda.message m where s.name = route.service and m.service_id = s.id and m.key is not null));
end $$;
