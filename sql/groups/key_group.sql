-- The conversation group of a key: a hash, so that a key needs no row. SHA-256 because keys come
-- from outside, and two keys that collided would share their state.
create or replace function soda.key_group(service_id int, key text)
returns uuid language sql stable as $$
  select encode(
    overlay(substr(sha256(int4send(service_id) || convert_to(key, 'UTF8')), 1, 16) placing '\x8da080' from 7),
    'hex')::uuid
$$;
