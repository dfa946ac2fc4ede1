create or replace function soda.check_one_activator(q soda.queue)
returns void language plpgsql as $$
begin
  if q.activation and q.procedure is not null
    and exists (select from soda.event_notification n where n.queue_id = q.id and 'QUEUE_ACTIVATION' = any(n.events))
  then
    raise exception 'queue "%" cannot have both an activated procedure and a QUEUE_ACTIVATION notification', q.name
      using errcode = 'SB042', hint = 'Remove one of them.';
  end if;
end $$;
