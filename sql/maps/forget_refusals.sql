-- An entry point for the sake of its plan. A range in key order, which only the primary key can give.
create or replace function soda.forget_refusals(sink_id int, keys text[])
returns void language sql security definer as $$
  delete from soda.map_refusal r where r.ctid = any(array(
    select (select x.ctid from soda.map_refusal x where x.sink_id = $1 and x.key between k and k order by x.key limit 1)
    from unnest(keys) k))
$$;
