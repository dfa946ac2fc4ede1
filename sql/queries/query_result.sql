-- Runs a query. Without an ORDER BY, the same rows in another order have the same digest.
create or replace function soda.query_result(
  query text, parameters text[], ordered boolean, out rows json, out digest bytea, out row_count bigint
) language plpgsql as $$
declare
  types regtype[] := soda.prepare_query(
    'select coalesce(json_agg(r), ''[]''), sha256(convert_to(coalesce(string_agg(r::text, '',''' ||
    case when ordered then '' else ' order by r::text collate "C"' end ||
    '), ''''), ''UTF8'')), count(*) from (select to_json(soda_row.*) as r from (%s) soda_row) q', query);
begin
  if cardinality(types) <> coalesce(cardinality(parameters), 0) then
    raise exception 'the query takes % parameters, not %', cardinality(types), coalesce(cardinality(parameters), 0)
      using errcode = 'SB001', hint = 'Pass one for each $n.';
  end if;
  execute 'execute soda_query' || coalesce('(' || (select string_agg(quote_nullable(p), ',') from unnest(parameters) p) || ')', '')
    into rows, digest, row_count;
  deallocate soda_query;
end $$;
