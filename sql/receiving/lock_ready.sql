-- Locks the next group that has messages or, with `many`, the free groups among the next `size`
-- messages. Returns an entry for each of their messages that it saw, or null.
--
-- Oldest first, while the head of the queue offers a free group. A huge locked group can fill the
-- head, so then the search goes on in group order, which leaps over a group in one step. Given
-- `after_group`, it starts there: that is how a reader gives small groups their turn.
create or replace function soda.lock_ready(q soda.queue_head, size int, many boolean, after_group uuid, skip uuid[])
returns uuid[] language plpgsql as $$
declare
  level smallint;
  cursor_group uuid;
  wrapped boolean;
  seen uuid[];
  entries uuid[];
  entry uuid;
  tried uuid;
begin
  foreach level in array q.levels loop
    cursor_group := after_group;
    wrapped := false;
    loop
      seen := soda.scan(q, level, cursor_group, size);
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

      if cursor_group is null then
        exit when cardinality(seen) < size;
        -- Setting held messages aside has cleared the head: look there again.
        continue when q.has_holds and soda.scan(q, level, null, size) <> seen;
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
