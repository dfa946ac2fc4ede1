-- Prepares `template`, with a query in place of its %s, as soda_query. Returns the parameters' types.
-- Like all in this folder, it runs with the caller's rights and search path.
create or replace function soda.prepare_query(template text, query text)
returns regtype[] language plpgsql as $$
declare
  statement text := regexp_replace(query, '[;\s]+$', '');
begin
  if query is null or length(query) > 1000000 then
    raise exception 'the query is null, or longer than a million characters' using errcode = 'SB001', hint = 'Pass one SELECT.';
  end if;
  -- An error leaves it behind, since prepared statements outlive a rollback.
  if exists (select from pg_prepared_statements s where s.name = 'soda_query') then
    deallocate soda_query;
  end if;
  execute 'prepare soda_query as ' || format(template, statement || e'\n');
  return (select s.parameter_types from pg_prepared_statements s where s.name = 'soda_query');
end $$;
