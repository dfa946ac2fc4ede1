-- A null argument changes nothing. An empty mirror address removes it.
create or replace function soda.alter_forwarder(
  name text, address text default null, credential text default null, mirror_address text default null
) returns void language plpgsql security definer as $$
#variable_conflict use_variable
declare
  link soda.link := soda.find_forwarder(name);
begin
  link.address := coalesce(address, link.address);
  link.mirror_address := nullif(coalesce(mirror_address, link.mirror_address), '');
  perform soda.check_url(link.address), soda.check_url(coalesce(link.mirror_address, link.address));
  if credential is not null then
    select * into link.far_broker, link.peer_id, link.generation, link.secret from soda.read_credential(credential);
  end if;
  update soda.link l
  set address = link.address, mirror_address = link.mirror_address, far_broker = link.far_broker, peer_id = link.peer_id,
    generation = link.generation, secret = link.secret
  where l.id = link.id;
  perform soda.announce('links');
end $$;
