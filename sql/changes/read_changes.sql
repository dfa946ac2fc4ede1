-- What has committed since a reader's last `place`, which it passes back. `changes` is
-- null if something may be missing, and `blind` says that more may yet be.
--
-- Ids are not commit order, so a place is a snapshot. Stable, so that the function has just one.
create or replace function soda.read_changes(inout place jsonb, out changes json, out blind boolean)
language plpgsql stable security definer as $$
declare
  since pg_snapshot := place ->> 'snapshot';
  state soda.change_round := (select r from soda.change_round r);
  dropped_by text := coalesce(pg_sequence_last_value('soda.change_dropped_by'), 0);
  dropped boolean := dropped_by is distinct from place ->> 'droppedBy' or (place -> 'blind')::boolean;
begin
  perform soda.authorize_watch();
  if coalesce(pg_sequence_last_value('soda.change_room'), 0) < 9000 then
    perform setval('soda.change_room', 10000);
  end if;
  blind := state.epoch is null or dropped and not pg_try_advisory_xact_lock(soda.lock_key('dropped changes', 0));

  if not dropped and state.epoch = (place ->> 'epoch')::uuid and state.round <= (place ->> 'round')::bigint + 1 then
    select coalesce(json_agg(json_build_object('table', g.table_id, 'operation', lower(g.operation),
      'keys', case when not g.whole and soda.sees_all(g.table_id) then g.keys end)), '[]')
    into changes
    from (
      select c.table_id, c.operation, bool_or(k is null) as whole,
        -- Long keys have been cut, so they all count as one.
        array_agg(distinct case when octet_length(k) > 128 then '' else k end collate "C") as keys
      from (
        select * from soda.change c where c.xid >= pg_snapshot_xmax(since)
        union all
        select * from soda.change c where c.xid = any(array(select pg_snapshot_xip(since)))
      ) c left join unnest(c.keys) k on true
      group by 1, 2
    ) g;
  end if;
  place := jsonb_build_object('snapshot', pg_current_snapshot()::text, 'epoch', state.epoch, 'round', state.round,
    'droppedBy', dropped_by, 'blind', blind);
end $$;
