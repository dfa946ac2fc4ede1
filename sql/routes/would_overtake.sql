-- Whether keyed posts for a route's service are in doubt on a link that no route of it uses any more.
create or replace function soda.would_overtake(route soda.route)
returns boolean language plpgsql stable as $$
begin
  return exists (
    select from soda.link k, soda.parcel p, unnest(p.messages) m
    where p.link_id = k.id and p.lane = route.service and m.key is not null
      and not exists (select from soda.route r where r.service = route.service and r.link_id = k.id));
end $$;
