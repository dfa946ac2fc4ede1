-- A lock for clearing up after something that has no row to lock. Ids share 256 of them, so that a
-- transaction may clear up any amount without filling the lock table.
create or replace function soda.try_lock_stray(id uuid)
returns boolean language sql as $$
  select pg_try_advisory_xact_lock(soda.lock_key('stray', uuid_hash(id) & 255))
$$;
