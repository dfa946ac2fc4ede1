create or replace function soda.rollbacks(queue_id int)
returns int language plpgsql security definer as $$
declare
  counter bigint := coalesce(pg_sequence_last_value(to_regclass(soda.rollback_counter(queue_id))), 0);
  receiver xid8 := (counter / 8)::text;
begin
  if counter = 0 then
    return 0;
  end if;
  -- An id past the snapshot's end is still running, or comes from a dump of another server.
  return case (case when receiver < pg_snapshot_xmax(pg_current_snapshot()) then pg_xact_status(receiver) end)
    when 'committed' then 0
    when 'aborted' then counter % 8 + 1
    else counter % 8
  end;
end $$;
