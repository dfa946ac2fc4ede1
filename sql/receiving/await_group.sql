-- What soda.receive and soda.get_conversation_group share: choose a group and lock it, waiting if
-- asked to. A negative timeout waits for ever.
create or replace function soda.await_group(
  queue text, top int, conversation uuid, conversation_group uuid, timeout interval,
  out q soda.queue_head, out group_id uuid, out streams uuid[]
) language plpgsql as $$
declare
  deadline timestamptz := case when timeout < '0' then 'infinity' else clock_timestamp() + timeout end;
  pause float8 := 0.001;
  chosen record;
  done text;
begin
  loop
    q := soda.open_queue(queue);
    if conversation is not null or conversation_group is not null then
      chosen := soda.named_group(q, top, conversation, conversation_group, wait => deadline is null);
    else
      exit when not soda.may_lock_another();
      chosen := soda.next_group(q, top, null);
    end if;
    if chosen.streams <> '{}' then
      group_id := chosen.group_id;
      streams := chosen.streams;
      exit;
    end if;
    continue when soda.deliver_waiting(q.id);
    exit when deadline is null or clock_timestamp() >= deadline;
    perform pg_sleep(pause);
    pause := least(pause * 1.25, 0.02);
  end loop;

  if group_id is not null then
    done := soda.count_lock(group_id);
    done := soda.set_current(group_id, null);
    if clock_timestamp() > q.raised_at + '100 ms' then
      perform soda.raise_floor(q);
    end if;
  end if;
end $$;
