-- Locks the next group that has messages or, with a `max_groups`, the free groups among the next
-- `size` messages. Returns an entry for each of their messages that it saw, or null.
--
-- It looks after each of the ids in `starts`, the floor among them. A huge locked group can fill
-- all those places, so then the search goes on in group order, which leaps over a group in one step.
-- Given `after_group`, it begins there: that is how a reader gives small groups their turn.
create or replace function soda.lock_ready(
  q soda.queue_head, size int, max_groups int, starts bigint[], after_group uuid, skip uuid[]
) returns uuid[] language plpgsql as $$
declare
  level smallint;
  start bigint;
  cursor_group uuid;
  seen uuid[];
  locked uuid[];
begin
  <<levels>>
  foreach level in array q.levels loop
    cursor_group := after_group;
    for lap in 1 .. 2 loop
      while cursor_group is not null loop
        seen := soda.scan(q, level, cursor_group, size, q.floor_id);
        locked := soda.lock_free(q, seen, max_groups, skip);
        if locked is not null then
          return locked;
        end if;
        cursor_group := seen[size];
      end loop;
      exit when lap = 2;

      foreach start in array starts loop
        seen := soda.scan(q, level, null, size, start);
        loop
          locked := soda.lock_free(q, seen, max_groups, skip);
          if locked is not null then
            return locked;
          end if;
          continue levels when start = q.floor_id and cardinality(seen) < size;
          exit when not q.has_holds;
          -- Setting held messages aside may have cleared this place.
          locked := seen;
          seen := soda.scan(q, level, null, size, start);
          exit when seen = locked;
        end loop;
      end loop;
      cursor_group := '00000000-0000-0000-0000-000000000000';
    end loop;
  end loop;
  return null;
end $$;
