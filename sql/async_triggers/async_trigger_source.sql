-- The body of a trigger's function. A row that does not meet the condition counts as absent, so one that
-- comes to meet it is an insert, and one that changes its key is a delete and an insert.
create or replace function soda.async_trigger_source(definition soda.async_trigger, on_table regclass)
returns text language sql stable as $$
  with shown as (
    select a.attname, a.attnum, coalesce(nullif(t.typbasetype, 0), t.oid) as type
    from pg_attribute a join pg_type t on t.oid = a.atttypid
    where a.attrelid = on_table and a.attnum > 0 and not a.attisdropped
      and coalesce(a.attname = any(definition.key_columns || definition.columns) or definition.columns is null, true)
  ), part as (
    select
      case when definition.columns is null then 'to_jsonb(soda_row.*)'
        else (select format('(select to_jsonb(soda_part.*) from (select %s) soda_part)',
          string_agg(format('soda_row.%I', attname), ', ' order by attnum)) from shown)
      end
      -- As text, as drivers give them, since a receiver's JSON parser may round.
      || (select coalesce(string_agg(format(' || jsonb_build_object(%L, soda_row.%I::%s)', attname, attname,
          case when type in ('int8'::regtype, 'numeric'::regtype) then 'text' else 'text[]' end), '' order by attnum), '')
        from shown where type = any('{int8,numeric,int8[],numeric[]}'::regtype[])) as image,
      (select format(case when count(*) = 1 then 'to_jsonb(%s) #>> ''{}''' else 'jsonb_build_array(%s)::text' end,
        string_agg(format('soda_row.%I', c), ', ')) from unnest(definition.key_columns) c) as key
  )
  select format($source$
    #variable_conflict use_column
    declare
      soda_old jsonb;
      soda_new jsonb;
      soda_old_key text;
      soda_new_key text;
    begin
      if tg_op <> 'INSERT' then
        select %1$s, %2$s into soda_old, soda_old_key from (select old.*) soda_row where (%3$s
        );
      end if;
      if tg_op <> 'DELETE' then
        select %1$s, %2$s into soda_new, soda_new_key from (select new.*) soda_row where (%3$s
        );
      end if;
      perform soda.post_change(%4$L, %5$L, %6$L, tg_table_schema || '.' || tg_table_name, soda_old_key, soda_old, soda_new_key, soda_new);
      return null;
    end$source$,
    part.image, part.key, coalesce(definition.condition, 'true'), definition.service, definition.message_type, definition.events)
  from part
$$;
