-- Where a few groups fill a scan, a batch of them all would leave other readers nothing. This locks the
-- oldest free groups that make up half of it, and asks each for more.
create or replace function soda.lock_share(entries uuid[], max_groups int)
returns uuid[] language plpgsql as $$
declare
  size int := cardinality(entries);
  seen record;
  groups uuid[];
  counts int[];
  covered int := 0;
begin
  for seen in select e.id, count(*)::int as entries from unnest(entries) with ordinality e (id, n) group by e.id order by min(e.n) loop
    continue when not soda.try_lock_group(seen.id);
    groups := groups || seen.id;
    counts := counts || seen.entries;
    covered := covered + seen.entries;
    exit when 2 * covered >= size or cardinality(groups) = max_groups;
  end loop;
  return nullif(array(select unnest(array_fill(g.id, array[g.count * size / covered])) from unnest(groups, counts) g (id, count)), '{}');
end $$;
