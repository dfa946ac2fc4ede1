-- The body of a trigger's function for statements. It lists those that are under way on the table, each by how deep in
-- calls it is, since an upsert or a MERGE counts as several. One inside another starts a batch for soda.hold_change,
-- which ends with the outermost.
--
-- Settings would cost more than all that it does. So, as in soda.watch_source, nothing is looked up in the search path.
create or replace function soda.counter_source(definition soda.async_trigger)
returns text language sql stable as $$
  select format($source$
    declare
      open pg_catalog.text := pg_catalog.current_setting(%1$L, true);
      callers pg_catalog.text;
      done pg_catalog.text;
    begin
      if tg_when operator(pg_catalog.=) 'AFTER' then
        open := pg_catalog.set_config(%1$L, pg_catalog.rtrim(pg_catalog.left(open, -1), '0123456789'), true);
        if open operator(pg_catalog.=) '' and pg_catalog.current_setting(%2$L, true) operator(pg_catalog.<>) '' then
          done := soda.release_changes(pg_catalog.current_setting(%2$L));
          done := pg_catalog.set_config(%2$L, '', true);
        end if;
      elsif tg_op operator(pg_catalog.=) 'TRUNCATE' then
        done := soda.refuse_write(%3$L, tg_relid, tg_op);
      else
        get diagnostics callers = pg_context;
        done := pg_catalog.set_config(%1$L, pg_catalog.concat(open, pg_catalog.length(callers), ','), true);
        if open operator(pg_catalog.<>) '' then
          if not pg_catalog.starts_with(open, pg_catalog.concat(pg_catalog.length(callers), ','))
            and coalesce(pg_catalog.current_setting(%2$L, true), '') operator(pg_catalog.=) ''
          then
            done := pg_catalog.set_config(%2$L, pg_catalog.gen_random_uuid()::pg_catalog.text, true);
          end if;
        end if;
      end if;
      return null;
    end$source$,
    'soda.statements_' || definition.id, 'soda.batch_' || definition.id, definition.name)
$$;
