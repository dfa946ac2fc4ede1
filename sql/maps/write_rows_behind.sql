-- Writes rows to a sink's table. If it refuses them, halving finds those that it means, which are set aside.
create or replace function soda.write_rows_behind(sink soda.map_sink, keys text[], "values" json[])
returns void language plpgsql as $$
#variable_conflict use_variable
declare
  half int := cardinality(keys) / 2;
begin
  execute soda.write_behind_statement(sink) using keys, "values";
  perform soda.forget_refusals(sink.id, keys);
exception when others then
  -- A missing table or right, or a lock on the whole table, is the same for every row.
  if half > 0 and sqlstate not in ('42P01', 'SB001') and not (sqlstate = '55P03' and exists (
    select from pg_locks l where l.relation = to_regclass(sink.target) and l.granted and l.mode ~ '^(Share|ShareRowExclusive|Exclusive|AccessExclusive)Lock$'
      and l.database = (select d.oid from pg_database d where d.datname = current_database())))
  then
    perform soda.write_rows_behind(sink, keys[:half], "values"[:half]);
    perform soda.write_rows_behind(sink, keys[half + 1:], "values"[half + 1:]);
  -- A key that the column cannot hold has no row to delete.
  elsif half = 0 and "values"[1] is null and sqlstate like '22%' then
    perform soda.forget_refusals(sink.id, keys);
  else
    insert into soda.map_refusal as r (sink_id, key, value, error, retry_at)
    select sink.id, u.key, u.value, sqlerrm, clock_timestamp() + interval '1 second' from unnest(keys, "values") u (key, value)
    on conflict on constraint map_refusal_pkey do update set value = excluded.value, error = excluded.error,
      retry_at = excluded.retry_at + least(clock_timestamp() - r.since, interval '1 minute');
  end if;
end $$;
