-- What a watched table's triggers call. It reads no table and waits for no lock, so it cannot fail or
-- block the write at any isolation level. It returns null, for an assignment, which is quicker than PERFORM.
create or replace function soda.log_change(table_id oid, operation text, keys text[])
returns text[] language plpgsql as $$
declare
  room bigint := coalesce(pg_sequence_last_value('soda.change_room'), 0);
  rings_late boolean := current_setting('max_prepared_transactions') <> '0';
  rung boolean;
begin
  -- Only a reader makes room, which bounds the log without one. The lock tells it when we have ended.
  if room = 0 and pg_try_advisory_xact_lock_shared(soda.lock_key('dropped changes', 0)) then
    room := setval('soda.change_dropped_by', pg_current_xact_id()::text::bigint);
    return null;
  end if;
  room := setval('soda.change_room', greatest(room - 1, 0));
  if cardinality(keys) > 16 then
    select case when count(*) <= 1000 then array_agg(d.k) end into keys from (select distinct unnest(keys)) d (k);
  end if;
  if rings_late then
    -- After SET CONSTRAINTS ALL IMMEDIATE the trigger would fire at once.
    set constraints soda.ring_late deferred;
    insert into soda.late_ring default values;
  else
    rung := soda.ring_doorbell(2147483647);
  end if;
  insert into soda.change values (pg_current_xact_id(), table_id, operation, keys);
  return null;
end $$;
