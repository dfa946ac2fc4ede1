-- The slow duties of a host. Any host may do them, one at a time. Returns where the sweep for
-- closed dialogs should go on.
create or replace function soda.upkeep(after_handle uuid)
returns uuid language plpgsql security definer as $$
declare
  watched int;
  waiting bigint;
  service text collate "C" := '';
  e soda.endpoint;
  last_handle uuid;
begin
  if not pg_try_advisory_xact_lock(soda.lock_key('upkeep', 0)) then
    return after_handle;
  end if;

  perform soda.disable_poisoned(q.id) from soda.queue q
  where case when q.disable_on_poison and q.disabled_at is null then soda.rollbacks(q.id) >= 5 end;

  -- Anything that arrives for the event service means the subscriber has gone.
  perform soda.drop_event_notification(n.name) from soda.event_notification n
  where (select true from soda.message m where m.handle = n.handle limit 1);
  for watched in select distinct n.queue_id from soda.event_notification n where 'QUEUE_ACTIVATION' = any(n.events) loop
    waiting := soda.needs_reader(watched, '1 minute');
    if waiting is not null then
      perform soda.raise_event(watched, 'QUEUE_ACTIVATION'), soda.note_activation(watched, waiting, null);
    end if;
  end loop;

  loop
    service := (select t.to_service from soda.transmission t where t.to_service > service order by t.to_service limit 1);
    exit when service is null;
    perform soda.open_waiting(service);
  end loop;
  perform from soda.collect_replies(null);

  for e in
    select * from soda.endpoint x
    where x.ended and x.handle > coalesce(after_handle, '00000000-0000-0000-0000-000000000000')
    order by x.handle limit 200
  loop
    perform soda.settle_strays(e.handle);
    last_handle := e.handle;
  end loop;
  return last_handle;
end $$;
