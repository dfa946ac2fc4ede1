-- Takes a held group's messages out of the ready indexes, or thousands of held groups would slow
-- every scan. A big group that is only backing off stays: scans leap over it, and rewriting it for
-- each retry would cost more. The lock on the hold keeps a release from missing what is set aside.
-- It also delays that release, so it is taken only with work to do, and never once the hold is due.
create or replace function soda.set_aside(q soda.queue_head, group_id uuid)
returns void language plpgsql as $$
#variable_conflict use_variable
declare
  reason text;
  level smallint;
  waiting tid[];
  stray uuid;
begin
  select h.reason into reason from soda.group_hold h
  where h.group_id = group_id and h.reason <> 'running' and (h.until <= clock_timestamp()) is not true;
  if not found then
    return;
  end if;
  foreach level in array q.levels loop
    waiting := array(
      select m.ctid from soda.message m
      where soda.lane(m.queue_id, m.priority) = soda.lane(q.id, level) and m.group_id = group_id
        and m.hold is null and m.id > q.floor_id
      order by m.id limit case when reason <> 'parked' then 65 end);
    continue when waiting = '{}' or reason <> 'parked' and cardinality(waiting) > 64;
    perform from soda.group_hold h where h.group_id = group_id and h.reason <> 'running' for update skip locked;
    exit when not found;

    for stray in
      -- The offset keeps the test for null outside, where it cannot call for a scan of all of message_dialog.
      select d.handle from (select distinct m.handle from soda.message m where m.ctid = any(waiting) offset 0) d
      where d.handle is not null
        and (select e.group_id = group_id and not e.ended from soda.endpoint e where e.handle = d.handle) is not true
    loop
      perform soda.settle_strays(stray);
      waiting := array(select m.ctid from soda.message m where m.ctid = any(waiting) and m.handle is distinct from stray);
    end loop;
    update soda.message m set hold = 's'
    where m.ctid = any(array(
      select x.ctid from soda.message x where x.ctid = any(waiting) and x.group_id = group_id for update skip locked));
  end loop;
end $$;
