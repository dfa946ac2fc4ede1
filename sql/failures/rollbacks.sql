create or replace function soda.rollbacks(queue_id int)
returns int language plpgsql security definer as $$
declare
  source regclass := to_regclass(soda.rollback_counter(queue_id));
  counter bigint;
  receiver xid8;
begin
  begin
    counter := pg_sequence_last_value(source);
  exception when internal_error or undefined_table then
    -- Finding a sequence takes no lock, and none can be asked for, so it may be dropped before it is read.
    if to_regclass(soda.rollback_counter(queue_id)) = source then
      raise;
    end if;
  end;
  if coalesce(counter, 0) = 0 then
    return 0;
  end if;
  receiver := (counter / 8)::text;
  -- An id past the snapshot's end is still running, or comes from a dump of another server.
  return case (case when receiver < pg_snapshot_xmax(pg_current_snapshot()) then pg_xact_status(receiver) end)
    when 'committed' then 0
    when 'aborted' then counter % 8 + 1
    else counter % 8
  end;
end $$;
