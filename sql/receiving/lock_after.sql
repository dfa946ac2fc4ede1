-- soda.lock_free on the messages in group order, from after a group to the end. Null for a null group.
create or replace function soda.lock_after(
  q soda.queue_head, level smallint, after_group uuid, size int, max_groups int, skip uuid[]
) returns uuid[] language plpgsql as $$
declare
  seen uuid[];
  locked uuid[];
begin
  while after_group is not null and locked is null loop
    seen := soda.scan(q, level, after_group, size, q.floor_id);
    locked := soda.lock_free(q, seen, max_groups, skip);
    after_group := seen[size];
  end loop;
  return locked;
end $$;
