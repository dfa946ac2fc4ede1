-- The runtime's receive: one group or, with `many`, a batch of them. It takes a reader's slot, and
-- returns all that soda.put_back needs. `after_id` is a hint: where this process's last claim was.
-- One row of nulls asks for a new transaction, and a claim with `after_group`: a group was locked in
-- vain, and to go on would keep it locked while another's handler runs.
create or replace function soda.claim(queue text, top int, many boolean, after_group uuid, after_id bigint default null)
returns setof soda.taken language plpgsql security definer as $$
declare
  max_bytes bigint := 8 * 1024 * 1024;
  taken soda.taken[] := case when after_id is not null and not many then soda.take_near(queue, after_id, top, max_bytes) end;
  q soda.queue_head;
  starts bigint[];
  tokens tid[];
  entries uuid[];
  chosen record;
  count int;
  m soda.taken;
  done text;
begin
  if taken is null then
    q := soda.open_queue(queue);
    if q.max_readers is not null and soda.take_slot(q.id, q.max_readers, false) is null then
      return;
    end if;
    -- One place cannot serve several priorities.
    starts := case when after_id > q.floor_id and q.levels = '{5}' then array[after_id] end || q.floor_id;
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

    if many then
      entries := soda.lock_ready(q, top, soda.batch_groups(top), starts, after_group, '{}');
      if entries is null then
        return;
      end if;
      return query select * from soda.take_batch(q, entries, max_bytes);
      get diagnostics count = row_count;
    elsif after_group is null then
      taken := soda.take_next(q, starts, top, max_bytes);
      if taken is null then
        return;
      end if;
    end if;

    -- What was locked may all have gone meanwhile. This search is exhaustive.
    if coalesce(count, cardinality(taken), 0) = 0 then
      chosen := soda.next_group(q, top, after_group);
      if chosen.group_id is null then
        return;
      end if;
      taken := soda.take(q, chosen.group_id, chosen.streams, top, max_bytes);
    end if;
    if tokens is not null then
      update soda.rate_token r set free_at = clock_timestamp() + q.rate_period
      where r.ctid = any(tokens[1:coalesce(count, 0) + (select count(t.id)::int from unnest(taken) t)]);
    end if;
  end if;

  foreach m in array coalesce(taken, '{}') loop
    done := coalesce(done, soda.set_current(m.group_id, m.key));
    return next m;
  end loop;
end $$;
