-- A post's group may have no row, so it takes an advisory lock. Other groups lock their row, since
-- one transaction may hold more of them than the lock table has room for. The two kinds of lock do
-- not exclude each other, so the id itself says which applies: two marker bytes, UUID version 8.
create or replace function soda.is_post_group(group_id uuid)
returns boolean language sql immutable as $$
  select substr(uuid_send(group_id), 7, 2) = '\x8da0'
$$;
