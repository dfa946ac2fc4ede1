-- Ends the peer's credentials at once. Its messages and dialogs wait, and soda.rotate_peer lets it back in.
create or replace function soda.revoke_peer(name text)
returns void language plpgsql security definer as $$
declare
  peer_id uuid := (soda.find_peer(name)).id;
begin
  update soda.peer p set secret = null, old_secret = null where p.id = peer_id;
end $$;
