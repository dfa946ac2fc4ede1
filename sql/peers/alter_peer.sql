-- A null argument changes nothing. An empty certificate name asks for none.
create or replace function soda.alter_peer(
  name text, allow text[] default null, forward_to text[] default null, certificate text default null
) returns void language plpgsql security definer as $$
#variable_conflict use_variable
declare
  peer_id uuid := (soda.find_peer(name)).id;
begin
  update soda.peer p
  set allow = coalesce(soda.check_names('service', allow), p.allow),
    forward_to = coalesce(soda.check_names('peer', forward_to), p.forward_to),
    certificate = nullif(coalesce(certificate, p.certificate), '')
  where p.id = peer_id;
end $$;
