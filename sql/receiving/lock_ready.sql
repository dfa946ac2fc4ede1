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
  seen uuid[];
  before uuid[];
  locked uuid[];
  done text;
begin
  <<levels>>
  foreach level in array q.levels loop
    locked := soda.lock_after(q, level, after_group, size, max_groups, skip);
    exit when locked is not null;

    foreach start in array starts loop
      before := null;
      loop
        seen := soda.scan(q, level, null, size, start);
        exit when seen = before;
        locked := soda.lock_free(q, seen, max_groups, skip, may_share => true);
        exit levels when locked is not null;
        continue levels when start = q.floor_id and cardinality(seen) < size;
        -- Setting held messages aside may have cleared this place.
        exit when not q.has_holds;
        before := seen;
      end loop;
    end loop;

    -- The session remembers its place, or it would wade through all that it has received each time.
    locked := coalesce(
      soda.lock_after(q, level, nullif(current_setting('soda.last_group', true), '')::uuid, size, max_groups, skip),
      soda.lock_after(q, level, '00000000-0000-0000-0000-000000000000', size, max_groups, skip));
    if locked is not null then
      done := set_config('soda.last_group', locked[1]::text, false);
      exit;
    end if;
  end loop;
  return locked;
end $$;
