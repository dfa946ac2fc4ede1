-- The server's own reading of a query: its parse tree, and its plan for any parameters. A tree is only
-- to be had from a stored function, so one is made and rolled back.
create or replace function soda.query_tree(query text, out tree text, out plan json)
language plpgsql
set plan_cache_mode = force_generic_plan set enable_partition_pruning = off set jit = off as $$
declare
  types regtype[];
  detail text;
begin
  begin
    types := soda.prepare_query('select * from (%s) soda_row', query);
  exception when syntax_error or feature_not_supported then
    get stacked diagnostics detail = message_text;
    perform soda.refuse_query('it is not one SELECT: ' || detail, 'Pass a single statement that only reads.');
  end;
  if cardinality(types) > 100 then
    perform soda.refuse_query('it has over 100 parameters', 'Pass a list as one array: column = any($1).');
  end if;
  begin
    execute 'explain (verbose, costs off, format json) execute soda_query'
      || coalesce('(' || (select string_agg('null', ',') from unnest(types)) || ')', '') into plan;
    deallocate soda_query;
    execute format(e'create function pg_temp.soda_query(%s) returns void begin atomic select from (%s\n) soda_row; end',
      array_to_string(types, ','), regexp_replace(query, '[;\s]+$', ''));
    tree := (select p.prosqlbody from pg_proc p where p.proname = 'soda_query' and p.pronamespace = pg_my_temp_schema());
    raise sqlstate 'SB000';
  exception when sqlstate 'SB000' then
    return;
  end;
end $$;
