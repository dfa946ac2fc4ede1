-- A queue has max_readers slots across all processes. A reader holds one as a lock, so a crash frees
-- it; while it runs outside a transaction, its group's hold does. Null if all are taken.
create or replace function soda.take_slot(queue_id int, max_readers int, for_session boolean)
returns int language plpgsql as $$
#variable_conflict use_variable
begin
  for slot in 0 .. max_readers - 1 loop
    -- Asked before locking too, or soda.resume would wait for this reader to finish.
    continue when exists (select from soda.group_hold h where h.queue_id = queue_id and h.slot = slot);
    continue when not pg_try_advisory_xact_lock(soda.slot_key(queue_id, slot));
    continue when exists (select from soda.group_hold h where h.queue_id = queue_id and h.slot = slot);
    if for_session then
      perform pg_advisory_lock(soda.slot_key(queue_id, slot));
    end if;
    perform set_config('soda.slot', slot::text, true);
    return slot;
  end loop;
  return null;
end $$;
