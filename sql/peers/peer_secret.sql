-- All null unless the credential is valid.
create or replace function soda.peer_secret(peer_id uuid, generation int, out secret bytea, out certificate text)
language plpgsql stable security definer as $$
begin
  select case peer_secret.generation when p.generation then p.secret when p.old_generation then p.old_secret end,
    p.certificate
  into secret, certificate
  from soda.peer p where p.id = peer_id;
end $$;
