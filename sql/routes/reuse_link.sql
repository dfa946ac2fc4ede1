-- Where a new credential corrects a wrong one, nothing has passed over the old link. It then takes
-- the new one, so that its dialogs go on.
create or replace function soda.reuse_link(route soda.route, credential text)
returns void language plpgsql as $$
declare
  given record := soda.read_credential(credential);
  old int := (
    select min(k.id) from soda.link k
    where k.kind = 'route' and not exists (select from soda.route r where r.link_id = k.id and r.id <> route.id)
      and (k.id = route.link_id or exists (select from soda.outgoing o where o.link_id = k.id and o.service = route.service)));
begin
  if old is null or exists (select from soda.link l where l.peer_id = given.peer_id and l.kind = 'route') then
    return;
  end if;
  perform soda.lock_links(old);
  update soda.link k set peer_id = given.peer_id, far_broker = given.broker_id, name = route.name
  where k.id = old
    and not exists (select from soda.outbound_lane l where l.link_id = old and l.packed > 0)
    and not exists (select from soda.inbound_lane l where l.link_id = old);
end $$;
