-- Tells a key's group from that of a lone post, whose id ends in zeros.
create or replace function soda.is_key_group(group_id uuid)
returns boolean language sql immutable as $$
  select soda.is_post_group(group_id) and substr(uuid_send(group_id), 10) <> '\x00000000000000'
$$;
