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
  tokens tid[];
  taken int := 0;
begin
  if q.max_readers is not null and soda.take_slot(q.id, q.max_readers, false) is null then
    return;
  end if;
  if clock_timestamp() > q.raised_at + '100 ms' then
    perform soda.raise_floor(q);
  end if;

  if q.rate_period is not null then
    -- One at a time for single handlers, since a message that is put back has spent its token.
    tokens := soda.free_tokens(q.id, case when many then top else 1 end);
    top := cardinality(tokens);
    if top = 0 then
      return;
    end if;
  end if;

  if many then
    entries := soda.lock_ready(q, top, true, after_group, '{}');
    if entries is null then
      return;
    end if;
    return query select * from soda.take_batch(q, entries, max_bytes);
    get diagnostics taken = row_count;
  end if;

  -- What a batch locked may all have gone meanwhile. This search is exhaustive.
  if taken = 0 then
    chosen := soda.next_group(q, top, after_group);
    if chosen.group_id is null then
      return;
    end if;
    q.floor_id := chosen.floor_id;
    for m in select * from soda.take(q, chosen.group_id, chosen.streams, top, max_bytes) loop
      current := coalesce(current, soda.set_current(m.group_id, m.key));
      taken := taken + 1;
      return next m;
    end loop;
  end if;

  if tokens is not null then
    update soda.rate_token t set free_at = clock_timestamp() + q.rate_period where t.ctid = any(tokens[1:taken]);
  end if;
end $$;
