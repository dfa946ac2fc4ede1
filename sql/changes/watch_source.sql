-- The body of a family's trigger function. Whatever DDL has done to the key columns since, it still
-- logs. `concat` calls no cast, which could be anyone's code. A second argument says that there are no rows to read.
create or replace function soda.watch_source(table_id oid, columns text[])
returns text language sql immutable as $$
  with branch as (
    select op, string_agg(format('select left(concat(%L, r.%I), 130) collate "C" from %s r', c || ':', c, side), ' union all ') as keys
    from (values ('UPDATE', 'old_rows'), ('UPDATE', 'new_rows'), ('INSERT', 'new_rows'), ('DELETE', 'old_rows')) s (op, side),
      unnest(columns) c
    group by op
  )
  select format($source$
    declare
      keys text[];
    begin
      %s
      if keys is distinct from '{}' then
        keys := soda.log_change(%s, tg_op, case when cardinality(keys) <= %s then keys end);
      end if;
      return null;
    end$source$,
    (select 'begin case (case when tg_nargs = 1 then tg_op end) '
      || string_agg(format('when %L then keys := array(%s limit %s);', op, keys, 10000 * cardinality(columns) + 1), ' ' order by op desc)
      || ' else null; end case; exception when others then keys := null; end;' from branch),
    table_id, 10000 * cardinality(columns))
$$;
