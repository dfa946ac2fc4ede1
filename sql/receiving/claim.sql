-- The runtime's receive: one group or, with `many`, a batch of them. It takes a reader's slot, and
-- returns all that soda.put_back needs. `after_id` is a hint: where this process's last claim was.
-- One row of nulls asks for a new transaction, and a claim with `after_group`.
create or replace function soda.claim(queue text, top int, many boolean, after_group uuid, after_id bigint default null)
returns setof soda.taken language plpgsql security definer as $$
declare
  q soda.queue_head := soda.open_queue(queue);
  max_bytes bigint := 8 * 1024 * 1024;
  -- One place cannot serve several priorities.
  starts bigint[] := case when after_id > q.floor_id and q.levels = '{5}' then array[after_id] end || q.floor_id;
  tokens tid[];
  entries uuid[];
  chosen record;
  taken soda.taken[] := '{}';
  count int := 0;
  m soda.taken;
  done text;
begin
  if q.max_readers is not null and soda.take_slot(q.id, q.max_readers, false) is null then
    return;
  end if;
  if clock_timestamp() > q.raised_at + '100 ms' then
    perform soda.raise_floor(q);
    -- Ids are not commit order, so now and then the head of the queue comes first.
    starts := starts[2:] || starts[1];
  end if;
  if q.rate_period is not null then
    -- One at a time for single handlers, since a message that is put back has spent its token.
    tokens := soda.free_tokens(q.id, case when many then top else 1 end);
    top := cardinality(tokens);
    if top = 0 then
      return;
    end if;
  end if;

  if not many and after_group is null then
    taken := soda.take_next(q, starts, top, max_bytes);
    if taken is null then
      return;
    elsif cardinality(taken) = 1 and taken[1].id is null then
      -- A group was locked in vain. To go on would keep it locked while another's handler runs.
      return next m;
      return;
    end if;
  elsif many then
    entries := soda.lock_ready(q, top, soda.batch_groups(top), starts, after_group, '{}');
    if entries is null then
      return;
    end if;
    return query select * from soda.take_batch(q, entries, max_bytes);
    get diagnostics count = row_count;
  end if;

  -- What was locked may all have gone meanwhile. This search is exhaustive.
  if count = 0 and cardinality(taken) = 0 then
    chosen := soda.next_group(q, top, after_group);
    if chosen.group_id is null then
      return;
    end if;
    taken := soda.take(q, chosen.group_id, chosen.streams, top, max_bytes);
  end if;
  foreach m in array taken loop
    done := coalesce(done, soda.set_current(m.group_id, m.key));
    return next m;
  end loop;

  if tokens is not null then
    update soda.rate_token t set free_at = clock_timestamp() + q.rate_period
    where t.ctid = any(tokens[1:count + cardinality(taken)]);
  end if;
end $$;
