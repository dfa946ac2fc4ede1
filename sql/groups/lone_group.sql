-- The group of a post that has no key: its own. Ascending, which keeps the group index compact.
create or replace function soda.lone_group(message_id bigint)
returns uuid language sql immutable as $$
  select (lpad(to_hex(message_id), 12, '0') || '8da08000000000000000')::uuid
$$;
