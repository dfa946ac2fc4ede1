-- The runtime's receive: one group or, with `many`, a batch of them. It takes a reader's slot, and
-- returns all that soda.put_back needs.
create or replace function soda.claim(queue text, top int, many boolean, after_group uuid)
returns setof soda.taken language plpgsql security definer as $$
declare
  q soda.queue_head := soda.open_queue(queue);
  max_bytes bigint := 8 * 1024 * 1024;
  chosen record;
  entries uuid[];
  m soda.taken;
  current text;
begin
  if q.max_readers is not null and soda.take_slot(q.id, q.max_readers, false) is null then
    return;
  end if;
  if clock_timestamp() > q.raised_at + '100 ms' then
    perform soda.raise_floor(q);
  end if;

  if many then
    entries := soda.lock_ready(q, top, true, after_group, '{}');
    if entries is not null then
      return query select * from soda.take_batch(q, entries, max_bytes);
    end if;
    -- What a batch locked may all have gone meanwhile. The search below is exhaustive.
    if entries is null or found then
      return;
    end if;
  end if;

  chosen := soda.next_group(q, top, after_group);
  if chosen.group_id is not null then
    q.floor_id := chosen.floor_id;
    for m in select * from soda.take(q, chosen.group_id, chosen.streams, top, max_bytes) loop
      current := coalesce(current, soda.set_current(m.group_id, m.key));
      return next m;
    end loop;
  end if;
end $$;
