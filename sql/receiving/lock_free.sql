-- Locks the first free group of a scan, or up to `max_groups` of them, and returns their entries.
create or replace function soda.lock_free(
  q soda.queue_head, entries uuid[], max_groups int, skip uuid[], may_share boolean default false
) returns uuid[] language plpgsql as $$
declare
  entry uuid;
  tried uuid;
begin
  if q.has_holds or skip <> '{}' then
    entries := soda.without_held(q, entries, skip);
  end if;
  if max_groups is not null then
    -- A sample tells enough.
    if may_share and cardinality(entries) >= 500 and (select count(*) from (select from unnest(entries[:250]) e group by e) g) < 150 then
      return soda.lock_share(entries, max_groups);
    end if;
    -- OFFSET keeps the lock out of the subquery, so it is tried only for rows that the limit lets through.
    return nullif(array(
      select unnest(array_fill(g.id, array[g.entries])) from (
        select * from (select e as id, count(*)::int as entries from unnest(entries) e group by e offset 0) g
        where soda.try_lock_group(g.id) limit max_groups
      ) g), '{}');
  end if;
  foreach entry in array entries loop
    continue when entry = tried;
    if soda.try_lock_group(entry) then
      return array[entry];
    end if;
    tried := entry;
  end loop;
  return null;
end $$;
