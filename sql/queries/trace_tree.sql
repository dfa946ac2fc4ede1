-- Follows a tree through views, row security policies and SQL-standard function bodies. Returns all the
-- relations and functions that it meets, and their trees as one.
create or replace function soda.trace_tree(inout tree text, inout relations oid[], out functions oid[])
language plpgsql stable as $$
declare
  size int := -1;
  start text := tree;
begin
  functions := '{}';
  while size < cardinality(relations) + cardinality(functions) loop
    size := cardinality(relations) + cardinality(functions);
    tree := concat_ws(' ', start,
      (select string_agg(r.ev_action::text, ' ') from pg_rewrite r where r.ev_class = any(relations) and r.ev_type = '1'),
      (select string_agg(concat_ws(' ', p.prosqlbody, p.proargdefaults), ' ') from pg_proc p where p.oid = any(functions) and p.oid >= 16384),
      -- A view reads with its owner's rights, so its policies may not be the caller's.
      (select string_agg(p.polqual::text, ' ') from pg_policy p join pg_class c on c.oid = p.polrelid
        where p.polrelid = any(relations) and p.polcmd in ('r', '*') and c.relrowsecurity and (row_security_active(c.oid)
          or exists (select from pg_class v where v.oid = any(relations) and v.relkind = 'v')
          or exists (select from pg_proc f where f.oid = any(functions) and f.prosecdef))));
    relations := array(select unnest(relations) union select unnest(soda.tree_ids(tree, 'relid')));
    functions := array(
      select unnest(functions) union select unnest(soda.tree_ids(tree, 'funcid|opfuncid|aggfnoid|winfnoid'))
      union select f from pg_aggregate a, unnest(array[a.aggtransfn, a.aggfinalfn]::oid[]) f
      where a.aggfnoid = any(functions) and a.aggfnoid::oid >= 16384 and f <> 0);
  end loop;
end $$;
