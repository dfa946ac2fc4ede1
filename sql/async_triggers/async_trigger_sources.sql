-- The bodies of a trigger's functions for rows. `poster` runs with the rights of Soda's owner, and with the creator's
-- search path, on which another role's function could outbid a polymorphic one.
--
-- Reading a row runs the casts and operators of its types, which the table's owner chooses. If that role has fewer
-- rights, a `reader` does it first with the writer's, and hands the row over in a setting. Without one, each row
-- checks that the table has not passed to such a role since.
create or replace function soda.async_trigger_sources(
  definition soda.async_trigger, on_table regclass, has_reader boolean, out poster text, out reader text
) language plpgsql stable as $$
declare
  reading text := soda.read_row_source(definition.condition);
  setting text := 'soda.row_' || definition.id;
begin
  if has_reader then
    reader := format('declare images jsonb[]; begin %s perform set_config(%L, images::text, true); return null; end', reading, setting);
    reading := format('images := current_setting(%1$L); done := set_config(%1$L, '''', true);', setting);
  else
    reading := format($check$
      if (select not pg_catalog.pg_has_role(c.relowner, current_user, 'member') from pg_catalog.pg_class c where c.oid = tg_relid) then
        done := soda.refuse_write(%L, tg_relid, tg_op);
      end if;$check$, definition.name) || reading;
  end if;
  poster := format($source$
    declare
      images jsonb[];
      done text;
    begin
      %s
      done := soda.post_change(soda.async_trigger_from(%L), %L, tg_relid, images[1], images[2], old.ctid, new.ctid, images[3]);
      return null;
    end$source$,
    reading, to_jsonb(definition),
    (select n.nspname || '.' || c.relname from pg_class c join pg_namespace n on n.oid = c.relnamespace where c.oid = on_table));
end $$;
