-- Ends the lease on some groups. Their posts up to `last_ids` have been handled, and the rest are ready again.
-- Returns the groups whose lease had not lapsed.
create or replace function soda.settle_lease(token uuid, groups uuid[], last_ids bigint[])
returns uuid[] language plpgsql security definer as $$
#variable_conflict use_variable
declare
  queue_ids int[];
  q soda.queue_head;
  m soda.taken;
begin
  with ended as (
    delete from soda.group_hold h where h.group_id = any(groups) and h.token = token
    returning h.queue_id, h.group_id as id, last_ids[array_position(groups, h.group_id)] as last_id
  )
  select array_agg(e.id), array_agg(e.last_id), array_agg(distinct e.queue_id) into groups, last_ids, queue_ids from ended e;

  for q in select h.* from soda.queue_head h where h.id = any(queue_ids) loop
    perform soda.authorize('receive', q.name), soda.ring_doorbell(q.id);
    continue when q.archive is null;
    for m in
      select x.* from unnest(groups, last_ids) g (id, last_id),
        lateral (select * from soda.taken x where x.group_id = g.id and x.hold = 's' offset 0) x
      where x.id <= g.last_id and x.queue_id = q.id
    loop
      perform soda.keep_received(q, m);
    end loop;
  end loop;

  with leased as materialized (
    select x.ctid, x.id <= g.last_id as handled from unnest(groups, last_ids) g (id, last_id),
      lateral (select x.ctid, x.id from soda.message x where x.group_id = g.id and x.hold = 's' offset 0) x
  ), gone as (
    delete from soda.message x using leased l where x.ctid = l.ctid and l.handled
  ), returned as (
    -- The lease counted a run of each beforehand, in case it crashed the process.
    update soda.message x set hold = null, interruptions = greatest(x.interruptions - 1, 0)
    from leased l where x.ctid = l.ctid and not l.handled returning x.queue_id, x.id
  )
  insert into soda.queue_rewind select r.queue_id, min(r.id) from returned r group by r.queue_id;
  return coalesce(groups, '{}');
end $$;
