-- Wakes the other sleepers, who were relying on this session's lock.
create or replace function soda.disarm_doorbell(queue_id int)
returns void language sql as $$
  select pg_advisory_unlock(soda.lock_key('doorbell', queue_id)), pg_notify('soda', queue_id::text)
$$;
