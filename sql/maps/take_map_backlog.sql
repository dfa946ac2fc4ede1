-- A change replaces a refused one of its key.
create or replace function soda.take_map_backlog(sink_id int, out keys text[], out "values" json[], out more boolean)
language sql security definer as $$
  with taken as (
    delete from soda.map_backlog b where b.ctid = any(array(
      select h.ctid from (
        select x.ctid, sum(pg_column_size(x.value)) over (order by x.id rows between unbounded preceding and 1 preceding) as bytes
        from soda.map_backlog x where x.sink_id = $1 order by x.id limit 2000
      ) h where coalesce(h.bytes, 0) < 4000000))
    returning b.id, b.key, b.value
  ), latest as (
    select distinct on (c.key) c.key, c.value
    from (
      select * from taken
      union all
      (select 0, r.key, r.value from soda.map_refusal r where r.sink_id = $1 and r.retry_at <= now() order by r.retry_at limit 200)
    ) c order by c.key, c.id desc
  )
  select array_agg(l.key), array_agg(l.value), count(*) > 0 from latest l
$$;
