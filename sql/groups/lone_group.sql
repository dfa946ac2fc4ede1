-- The group of a post that has no key: its own. Ascending, which keeps the group index compact.
create or replace function soda.lone_group(service_id int, message_id bigint)
returns uuid language sql immutable as $$
  select (lpad(to_hex(message_id), 12, '0') || '8da081000000' || lpad(to_hex(service_id), 8, '0'))::uuid
$$;
