-- The link that a route's address and credential stand for. Null for LOCAL, and without a credential.
create or replace function soda.connect_route(route soda.route, credential text)
returns int language plpgsql as $$
#variable_conflict use_variable
declare
  through text[] := regexp_match(route.address, '^forwarder:([^/]+)/(.+)$');
  forwarder_id int;
  link soda.link;
begin
  if route.address = 'LOCAL' then
    link.far_broker := (select b.id from soda.broker b);
  elsif starts_with(route.address, 'peer:') then
    link.peer_id := (soda.find_peer(substr(route.address, 6))).id;
    -- The first database to use the credential, unless another is named: a clone must not take over.
    select * into link from soda.link l where l.peer_id = link.peer_id and l.kind = 'peer'
    order by (l.far_broker = route.broker_instance) is not true, l.id limit 1;
  else
    if through is null then
      perform soda.check_url(route.address), soda.check_url(coalesce(route.mirror_address, route.address));
    else
      forwarder_id := (soda.find_forwarder(through[1])).id;
    end if;
    if credential is not null then
      perform soda.reuse_link(route, credential);
    end if;
    link.id := case
      when credential is not null then soda.hold_credential('route', route.name, credential)
      else (
        select l.id from soda.route r join soda.link l on l.id = r.link_id
        where l.kind = 'route' and (r.id = route.id or r.address = route.address) order by r.id <> route.id, r.id limit 1)
    end;
    if route.link_id is distinct from link.id and exists (select from soda.route r where r.link_id = link.id and r.address <> route.address) then
      raise exception 'route "%" has the credential of a route to another address', route.name
        using errcode = 'SB001', hint = 'A credential leads to one database. To change its address, alter that route.';
    end if;
    -- Routes with one credential lead to one database, so they move together.
    update soda.link l
    set address = case when through is null then route.address end, forwarder_id = forwarder_id, far_name = through[2],
      mirror_address = case when route.link_id is null and l.address = route.address
        then coalesce(route.mirror_address, l.mirror_address) else route.mirror_address end
    where l.id = link.id returning l.* into link;
    update soda.route r set address = route.address, mirror_address = link.mirror_address where r.link_id = link.id;
  end if;

  if route.broker_instance <> link.far_broker then
    raise exception 'route "%" leads to broker instance %, not %', route.name, link.far_broker, route.broker_instance
      using errcode = 'SB001', hint = 'Leave broker_instance out: a credential says which database gave it.';
  end if;
  return link.id;
end $$;
