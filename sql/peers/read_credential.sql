-- No error quotes the credential.
create or replace function soda.read_credential(
  credential text, out broker_id uuid, out peer_id uuid, out generation int, out secret bytea
) language plpgsql immutable as $$
declare
  trimmed text := btrim(credential, e' \t\r\n\ufeff');
  bytes bytea;
begin
  if trimmed collate "C" ~ '^soda1_[A-Za-z0-9_-]{96}$' then
    bytes := decode(translate(substr(trimmed, 7), '-_', '+/'), 'base64');
    broker_id := encode(substr(bytes, 1, 16), 'hex');
    peer_id := encode(substr(bytes, 17, 16), 'hex');
    generation := ('x' || encode(substr(bytes, 33, 4), 'hex'))::bit(32)::int;
    secret := substr(bytes, 37, 32);
  end if;
  if trimmed is null or soda.write_credential(broker_id, peer_id, generation, secret) is distinct from trimmed then
    raise exception 'the credential is missing, incomplete or altered'
      using errcode = 'SB060', hint = 'Pass all that "soda peer add" printed on the far side, from "soda1_" on.';
  end if;
end $$;
