-- The ids in these fields of a parse tree. Names in a tree have their spaces escaped, so none can pose as a field.
create or replace function soda.tree_ids(tree text, fields text)
returns oid[] language sql immutable as $$
  select array(select distinct m[1]::oid from regexp_matches(tree, ' :(?:' || fields || ') ([1-9]\d*)', 'g') m)
$$;
