-- All that a query's result depends on, or an error that says why that cannot be known. Declared
-- `tables` vouch for what its functions read.
create or replace function soda.query_inputs(query text, tables text[] default null)
returns jsonb language plpgsql as $$
declare
  declared oid[] := array(select t::regclass::oid from unnest(tables) t);
  parsed record;
  traced record;
  problem text;
begin
  perform soda.authorize_watch();
  parsed := soda.query_tree(query);
  traced := soda.trace_tree(parsed.tree, declared);
  problem := coalesce(
    case when traced.tree ~ ' :rowMarks \(' then 'it locks rows' end,
    (select format('this role may not read the declared table %s', t::regclass) from unnest(declared) t
      where not has_any_column_privilege(t, 'select') limit 1));
  if problem is not null then
    perform soda.refuse_query(problem, 'Pass a query that only reads, and tables that the role may read.');
  end if;
  problem := coalesce(
    case when traced.tree ~ '\{SQLVALUEFUNCTION :op [0-8] '
      -- The parser turns these into constants.
      or query ~* '''(now|today|tomorrow|yesterday)''\s*::\s*(time|date)|\m(time\w*|date)\s*''(now|today|tomorrow|yesterday)'''
    then 'it uses the current date or time' end,
    case when traced.tree ~ '\{TABLESAMPLECLAUSE ' then 'it takes a random sample' end,
    (select min(soda.refuse_function(f)) from pg_proc f where f.oid = any(traced.functions)));
  if problem is not null and cardinality(declared) = 0 then
    perform soda.refuse_query(problem,
      'Pass such values as parameters, or declare the tables that it reads: it then runs again only when those change.');
  end if;

  return jsonb_build_object(
    'ordered', traced.tree ~ ' :sortClause \(',
    'personal', traced.tree ~ '\{SQLVALUEFUNCTION '
      or exists (select from pg_class c where c.oid = any(traced.relations) and c.relrowsecurity),
    'readsSettings', exists (select from pg_proc f where f.oid = any(traced.functions) and f.proname = 'current_setting'),
    -- A plan does not show what a function reads, nor under which collation values are equal.
    'plan', case when cardinality(declared) = 0
      and not exists (select from pg_proc f where f.oid = any(traced.functions) and f.oid >= 16384 and f.prosqlbody is not null)
      and not exists (select from pg_collation c where c.oid = any(soda.tree_ids(traced.tree, 'inputcollid')) and not c.collisdeterministic)
      then parsed.plan end,
    'tables', array(
      select soda.describe_family(family) from (
        select distinct soda.table_family(c.oid) as family from pg_class c where c.oid = any(traced.relations) and c.relkind <> 'v') f),
    'relations', traced.relations,
    'functions', array(select f from unnest(traced.functions) f where f >= 16384),
    'signatures', soda.signatures(traced.relations, traced.functions));
end $$;
