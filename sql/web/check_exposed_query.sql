-- Refuses a query that no call could run. It is only prepared, and with the caller's rights. Hosts and their callers
-- may have other rights and another search path, so a name may be in any schema, and a lack of rights is no fault.
create or replace function soda.check_exposed_query(name text, query text, parameters text[])
returns void language plpgsql as $$
declare
  path text := current_setting('search_path');
  wanted int;
begin
  begin
    perform set_config('search_path', string_agg(quote_ident(s.name), ',' order by s.n), true)
    from (
      select * from unnest(current_schemas(false)) with ordinality
      union all
      select n.nspname, null from pg_namespace n where n.nspname !~ '^pg_'
    ) s (name, n);
    wanted := cardinality(soda.prepare_query('select * from (%s) query', query));
    deallocate soda_query;
    perform set_config('search_path', path, true);
  exception
    when insufficient_privilege then
      return;
    when syntax_error_or_access_rule_violation or feature_not_supported then
      raise exception 'query "%" cannot be run: %', name, sqlerrm
        using errcode = 'SB001', hint = 'Pass one SELECT, and create what it reads first.';
  end;
  if wanted <> cardinality(parameters) then
    raise exception 'query "%" has % parameter(s), and % name(s) for them', name, wanted, cardinality(parameters)
      using errcode = 'SB001', hint = 'Give one name for each of $1, $2 and so on.';
  end if;
end $$;
