-- Whether this is the group of one of the service's lone posts, or of its key.
create or replace function soda.is_own_post_group(group_id uuid, service_id int, key text)
returns boolean language sql stable as $$
  select coalesce(group_id = soda.key_group(service_id, key), false)
    or right(group_id::text, 22) = right(soda.lone_group(service_id, 0)::text, 22)
$$;
