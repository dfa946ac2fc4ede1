-- A row as it is sent, and its key. Exact numbers become text, as drivers give them, since a receiver's
-- JSON parser may round.
create or replace function soda.row_image(definition soda.async_trigger, table_id oid, inout image jsonb, out key text)
language plpgsql strict as $$
declare
  named text[] := definition.key_columns || definition.columns;
begin
  if not image ?& named then
    raise exception 'trigger "%" names a column that % no longer has', definition.name, table_id::regclass
      using errcode = 'SB001', hint = 'Create the trigger again.';
  end if;
  key := case when cardinality(definition.key_columns) = 1 then coalesce(image ->> definition.key_columns[1], '')
    else (select jsonb_agg(image -> c) from unnest(definition.key_columns) c)::text end;
  if octet_length(key) > 4096 then
    key := encode(sha256(convert_to(key, 'UTF8')), 'hex');
  end if;
  if definition.columns is not null then
    image := (select jsonb_object_agg(c, image -> c) from unnest(named) c);
  end if;
  -- A domain has the output function of its base type.
  image := image || coalesce((
    select jsonb_object_agg(a.attname, regexp_replace((image -> a.attname)::text, '-?[0-9.]+', '"\&"', 'g')::jsonb)
    from pg_attribute a join pg_type t on t.oid = a.atttypid
    where a.attrelid = table_id and a.attnum > 0 and image ? a.attname and case
      when t.typcategory <> 'A' then t.typoutput
      else (select e.typoutput from pg_type l join pg_type e on e.oid = l.typelem where l.oid in (t.oid, t.typbasetype))
    end in ('int8out'::regproc, 'numeric_out'::regproc)), '{}');
end $$;
