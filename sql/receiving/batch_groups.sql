-- How many groups a batch may lock. Each key takes a place in the lock table, which the whole server
-- shares, so only as many batches may be wide at once as leave half of it free.
create or replace function soda.batch_groups(size int)
returns int language plpgsql as $$
begin
  -- One session has the table to itself.
  if current_setting('soda.single_session', true) = 'on' then
    return least(size, 1000);
  end if;
  for slot in 1 .. current_setting('max_locks_per_transaction')::int * current_setting('max_connections')::int / 2000 loop
    if pg_try_advisory_xact_lock(soda.lock_key('batch', slot)) then
      return least(size, 1000);
    end if;
  end loop;
  return 32;
end $$;
