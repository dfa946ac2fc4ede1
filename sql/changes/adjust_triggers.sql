-- Arms or disarms one family, to suit the watchers. Writers queue behind the lock that this takes, so it
-- gives up almost at once, and watchers poll their queries meanwhile. True if it did anything.
create or replace function soda.adjust_triggers()
returns boolean language plpgsql set lock_timeout = '5ms' set client_min_messages = warning as $$
declare
  job record;
begin
  for job in
    with wanted as (
      select t.key::oid as table_id, array_remove(array_agg(distinct c), null) as columns
      from soda.watcher w, jsonb_each(w.tables) t left join jsonb_array_elements_text(t.value) c on true group by 1
    )
    select w.table_id, w.columns from wanted w
    where (soda.armed(w.table_id) -> 'columns' @> to_jsonb(w.columns)) is not true
      and exists (select from pg_class c where c.oid = w.table_id)
    union all
    select substr(p.proname, 7)::oid, null from pg_proc p
    where p.proname > 'watch_' and p.proname < 'watch_:' and p.pronamespace = 'soda'::regnamespace
      and not exists (select from wanted w where p.proname = 'watch_' || w.table_id)
  loop
    begin
      if job.columns is not null then
        perform soda.describe_family(soda.table_family(job.table_id)), soda.arm(job.table_id, job.columns);
      else
        -- Dropping a trigger by name would need the table's owner.
        execute format('drop function soda.watch_%s() cascade', job.table_id);
        delete from soda.change c where c.table_id = job.table_id;
      end if;
      return true;
    exception when lock_not_available or deadlock_detected or insufficient_privilege or undefined_table or sqlstate 'SB070' then
      continue;
    end;
  end loop;
  return false;
end $$;
