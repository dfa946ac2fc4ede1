-- NOTIFY serialises commits, so a sender pays for it only when a reader sleeps. A sleeper holds the
-- doorbell exclusively. A sender that gets it shared keeps it through commit, so no reader can fall
-- asleep without seeing its message. In a single session locks tell nothing, and NOTIFY is free.
create or replace function soda.ring_doorbell(queue_id int, unchecked boolean default false)
returns boolean language plpgsql as $$
declare
  done text;
begin
  if pg_try_advisory_xact_lock_shared(soda.lock_key('doorbell', queue_id))
    and current_setting('soda.single_session', true) is distinct from 'on'
  then
    return false;
  end if;
  -- PostgreSQL cannot prepare a transaction that has notified. Readers also poll.
  if current_setting('soda.notify', true) = 'off' then
    return false;
  end if;
  done := pg_notify('soda', case when unchecked then 'unchecked' else queue_id::text end);
  return true;
end $$;
