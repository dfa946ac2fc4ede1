-- Tells a key's group from that of a lone post, by the byte after the marker.
create or replace function soda.is_key_group(group_id uuid)
returns boolean language sql immutable as $$
  select substr(uuid_send(group_id), 7, 3) = '\x8da080'
$$;
