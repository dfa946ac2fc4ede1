-- Locks the next group that has messages or, with `many`, the free groups among the next `size`
-- messages. Returns an entry for each of their messages that it saw, or null.
--
-- Oldest first, while the head of the queue offers a free group. A huge locked group can fill the
-- head, so then the search goes on in group order, which leaps over a group in one step. Given
-- `after_group`, it starts there: that is how a reader gives small groups their turn.
-- Given `after_id`, it first tries what follows that message, past what other readers are busy with.
create or replace function soda.lock_ready(
  q soda.queue_head, size int, many boolean, after_group uuid, skip uuid[], after_id bigint default null
) returns uuid[] language plpgsql as $$
declare
  level smallint;
  cursor_group uuid;
  wrapped boolean;
  ahead boolean;
  seen uuid[];
  entries uuid[];
  entry uuid;
  tried uuid;
begin
  foreach level in array q.levels loop
    cursor_group := after_group;
    wrapped := false;
    ahead := after_id > q.floor_id and after_group is null and q.levels = '{5}';
    loop
      seen := soda.scan(q, level, cursor_group, size, case when ahead then after_id else q.floor_id end);
      entries := seen;
      if q.has_holds or skip <> '{}' then
        entries := soda.without_held(q, seen, skip);
      end if;

      if many then
        entries := array(
          select unnest(array_fill(g.id, array[g.entries]))
          from (select e as id, count(*)::int as entries from unnest(entries) e group by e offset 0) g
          where soda.try_lock_group(g.id));
        if entries <> '{}' then
          return entries;
        end if;
      else
        -- A loop, because a try-lock under LIMIT may run for rows that the limit then drops.
        foreach entry in array entries loop
          continue when entry = tried;
          if soda.try_lock_group(entry) then
            return array[entry];
          end if;
          tried := entry;
        end loop;
      end if;

      if ahead then
        ahead := false;
      elsif cursor_group is null then
        exit when cardinality(seen) < size;
        -- Setting held messages aside has cleared the head: look there again.
        continue when q.has_holds and soda.scan(q, level, null, size, q.floor_id) <> seen;
        cursor_group := '00000000-0000-0000-0000-000000000000';
        wrapped := true;
      elsif cardinality(seen) = size then
        cursor_group := seen[size];
      else
        exit when wrapped;
        cursor_group := null;
      end if;
    end loop;
  end loop;
  return null;
end $$;
