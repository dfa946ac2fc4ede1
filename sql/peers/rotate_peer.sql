-- Returns a new credential. The one in use stays valid until the peer has used this one.
create or replace function soda.rotate_peer(name text)
returns text language plpgsql security definer as $$
declare
  peer soda.peer := soda.find_peer(name);
begin
  update soda.peer p
  set generation = p.generation + 1,
    secret = sha256(uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid())),
    old_generation = case when p.old_secret is null then p.generation else p.old_generation end,
    old_secret = coalesce(p.old_secret, p.secret)
  where p.id = peer.id returning p.* into peer;
  return soda.write_credential((select b.id from soda.broker b), peer.id, peer.generation, peer.secret);
end $$;
