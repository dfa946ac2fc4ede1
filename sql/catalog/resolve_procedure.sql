create or replace function soda.resolve_procedure(name text)
returns text language plpgsql stable as $$
declare
  resolved text;
begin
  begin
    select format('%I.%I', n.nspname, p.proname) into resolved
    from pg_catalog.pg_proc p join pg_catalog.pg_namespace n on n.oid = p.pronamespace
    where p.oid = to_regprocedure(regexp_replace(name, '(\(\s*\))?$', '()')) and p.prokind in ('p', 'f');
  exception when data_exception or syntax_error_or_access_rule_violation or feature_not_supported then
    -- Before PostgreSQL 16 a malformed name raises instead of giving null.
    resolved := null;
  end;
  if resolved is null then
    raise exception 'there is no procedure or function "%" without parameters', name
      using errcode = 'SB005', hint = 'Create it first. An activated procedure takes no parameters.';
  end if;
  return resolved;
end $$;
