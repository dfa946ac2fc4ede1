-- Deletes and returns the next messages of a dialog whose group is locked. It reads by handle, not
-- by group, so a message that raced with a move keeps its place.
create or replace function soda.take_dialog(q soda.queue_head, handle uuid, top int, max_bytes bigint)
returns setof soda.taken language plpgsql as $$
#variable_conflict use_variable
begin
  return query
  with picked as (
    select m.ctid, not m.xmax = '0'::xid as interrupted,
      sum(m.bytes) over earlier as bytes_before,
      count(*) filter (where m.hold = 'u') over (rows unbounded preceding) as unchecked
    from unnest('{-2,-1,0}'::bigint[]) rank, lateral (
      select m.ctid, m.xmax, m.hold, coalesce(octet_length(m.body), 0) as bytes from soda.message m
      where m.handle = handle and least(m.sequence, 0) = rank and m.id > q.floor_id
      order by m.id limit top
    ) m
    window earlier as (rows between unbounded preceding and 1 preceding)
    limit top
  ), gone as (
    delete from soda.message m using picked p
    where m.ctid = p.ctid and coalesce(p.bytes_before, 0) < max_bytes and p.unchecked = 0
    returning m.*, p.interrupted
  )
  select * from gone order by least(gone.sequence, 0), gone.id;
end $$;
