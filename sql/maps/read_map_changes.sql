-- What has committed since a reader's last `place`, with values for the maps that it observes. The last row has
-- the next place as `new`, and as `old` whether soda.tend_maps has work. The cause 'gap' says that changes of a
-- map may be missing, and 'blind' that more will be.
--
-- Ids are not commit order, so a place is a snapshot. Stable, so that the function has just one. A read stops once it
-- has 16 MiB. Its place then also has the snapshot that it was reading `until`, and the id to go on `after`.
create or replace function soda.read_map_changes(place jsonb, maps text[], observed text[])
returns table (map text, key text, cause text, old text, new text) language plpgsql stable security definer as $$
declare
  since pg_snapshot := place ->> 'snapshot';
  until pg_snapshot := coalesce((place ->> 'until')::pg_snapshot, pg_current_snapshot());
  after bigint := coalesce((place ->> 'after')::bigint, 0);
  state soda.map_round := (select r from soda.map_round r where r.one);
  until_round bigint := coalesce((place ->> 'until_round')::bigint, state.round);
  allowed text[] := array(select m from unnest(maps) m where soda.may_use_map(m, false));
  room int := 16777216;
begin
  return query select m, null, 'blind', null, null from unnest(maps) m where m <> all(allowed) or state.epoch is null;
  if (state.epoch = (place ->> 'epoch')::uuid and state.round <= (place ->> 'round')::bigint + 1) is not true then
    return query select m, null, 'gap', null, null from unnest(maps) m;
    until := pg_current_snapshot();
    until_round := state.round;
  else
    -- The assignment casts the values, so that a large one is not unpacked before its turn.
    for after, map, key, cause, old, new in
      select c.id, c.map, c.key, c.cause,
        case when c.map = any(observed) then c.old end, case when c.map = any(observed) then c.new end
      from (
        select * from soda.map_change x where x.xid >= pg_snapshot_xmax(since)
        union all
        select x.* from pg_snapshot_xip(since) open (xid), lateral (select * from soda.map_change x where x.xid = open.xid offset 0) x
      ) c
      where c.map = any(allowed) and c.id > after and pg_visible_in_snapshot(c.xid, until) order by c.id
    loop
      return next;
      room := room - 64 - coalesce(octet_length(key), 0) - coalesce(octet_length(old), 0) - coalesce(octet_length(new), 0);
      exit when room <= 0;
    end loop;
  end if;
  return query select null, null, 'place',
    (state.epoch is null or state.began_at < now() - interval '5 seconds'
      or exists (select from soda.map_entry e where e.expires_at <= now()))::text,
    case when room > 0 then jsonb_build_object('snapshot', until::text, 'epoch', state.epoch, 'round', until_round)
      else place || jsonb_build_object('until', until::text, 'until_round', until_round, 'after', after) end::text;
end $$;
