-- The last thing that a call does, so that the next caller on its connection finds nothing of it. `kept` has the
-- names and values of the settings that the connection is to go on with. Returns the schema of temporary tables.
--
-- It has no settings of its own, since the application's deferred triggers run in it. It names nothing else of Soda's,
-- which the call's role may have no right to.
create or replace function soda.end_call(kept text[], drops_tables boolean, only_settings boolean default false)
returns oid language plpgsql as $$
declare
  durability text;
  done text;
begin
  if current_setting('soda.call_role', true) <> '' then
    done := set_config('role', current_setting('soda.call_role'), true);
  end if;
  -- They must have the call's role and settings, which the commit will not.
  set constraints all immediate;
  durability := current_setting('synchronous_commit');
  reset session authorization;
  reset role;
  reset all;
  for i in 1 .. cardinality(kept) by 2 loop
    done := set_config(kept[i], kept[i + 1], false);
  end loop;
  if current_setting('synchronous_commit') <> durability then
    done := set_config('synchronous_commit', durability, true);
  end if;
  if only_settings then
    return null;
  end if;

  -- The embedded engine's one session also holds what its other clients have.
  if current_setting('soda.single_session', true) = 'on' then
    for done in
      select c.relname from pg_class c
      where drops_tables and pg_my_temp_schema() <> 0 and c.relnamespace = pg_my_temp_schema() and c.relkind = 'r' and age(c.xmin) <= 0
    loop
      execute format('drop table if exists pg_temp.%I cascade', done);
    end loop;
    return 0;
  end if;
  done := pg_advisory_unlock_all();
  unlisten *;
  execute 'close all';
  -- A loop opens a cursor, which costs more than asking first.
  perform from pg_prepared_statement() s where s.from_sql;
  if found then
    for done in select s.name from pg_prepared_statement() s where s.from_sql loop
      execute format('deallocate %I', done);
    end loop;
  end if;
  if drops_tables then
    discard temp;
  end if;
  return pg_my_temp_schema();
end $$;
