create or replace view soda.queue_monitors with (security_barrier) as
select
  q.name as queue_name,
  case
    when m.queue_id is not null then 'NOTIFIED'
    when exists (select from soda.message x where x.queue_id = q.id and x.hold is null) then 'RECEIVES_OCCURRING'
    else 'INACTIVE'
  end as state,
  m.notified_at, m.error
from soda.queue q
left join soda.queue_monitor m on m.queue_id = q.id
where (q.activation and q.procedure is not null
  or exists (select from soda.event_notification n where n.queue_id = q.id and 'QUEUE_ACTIVATION' = any(n.events)))
  and (q.id = any((select soda.visible_queues())::int[])) is not false;
