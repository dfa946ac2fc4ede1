-- Posts archived posts again, in their first order, as new messages. Returns how many. A dialog's
-- messages are not replayed, since their dialog has moved on.
create or replace function soda.replay(
  service text, since timestamptz default null, until timestamptz default null, key text default null
) returns bigint language plpgsql security definer as $$
#variable_conflict use_variable
declare
  target soda.service := soda.find_service(service);
  batch record;
  checked record;
  replayed bigint := 0;
begin
  perform soda.authorize_service(target.id);
  for batch in
    select r.type_name, r.peer, array_agg(r.key order by r.id) as keys, array_agg(r.body order by r.id) as bodies,
      array_agg(r.headers order by r.id) as headers
    from (
      select a.id, a.key, soda.body_of(a.body, a.headers) as body, soda.unshared(a.headers) as headers, a.peer,
        t.name as type_name,
        (soda.run_of((t.id, a.peer)::text, soda.size_of(a.body, a.headers)) over (order by a.id))[1] as run
      from soda.archived_message a join soda.message_type t on t.id = a.message_type_id
      -- Every archive, since the service may have moved from another queue.
      where a.queue_id = any(array(select q.id from soda.queue q where q.archive is not null))
        and a.service_id = target.id and a.handle is null and a.contract_id is not null
        and a.received_at >= coalesce(since, '-infinity') and a.received_at < coalesce(until, 'infinity')
        and (key is null or a.key = key)
    ) r
    group by r.type_name, r.peer, r.run
    order by min(r.id)
  loop
    -- To the queue that they came from, whatever the routes say.
    checked := soda.check_posts(service, batch.keys, batch.type_name, null);
    if checked.contract_id is null then
      perform soda.refuse_post(service, batch.type_name);
    end if;
    perform soda.deliver(checked.target, checked.sent_type, soda.check_bodies(checked.sent_type, batch.bodies, null),
      checked.hold, checked.contract_id, batch.keys, peer => batch.peer, headers => batch.headers);
    replayed := replayed + cardinality(batch.keys);
  end loop;
  if replayed = 0 and (select q.archive from soda.queue q where q.id = target.queue_id) is null then
    raise exception 'service "%" has no archive to replay', service
      using errcode = 'SB001', hint = 'Give it one with the option archive, or soda.set_archive. Only what it handles from then on is kept.';
  end if;
  return replayed;
end $$;
