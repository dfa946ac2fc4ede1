-- The last four bytes are a checksum, so that a slip in copying is caught where it is made.
create or replace function soda.write_credential(broker_id uuid, peer_id uuid, generation int, secret bytea)
returns text language sql immutable as $$
  select 'soda1_' || translate(encode(bytes || substr(sha256(bytes), 1, 4), 'base64'), e'+/\n', '-_')
  from (select uuid_send(broker_id) || uuid_send(peer_id) || int4send(generation) || secret as bytes) b
$$;
