create or replace view soda.schedules with (security_barrier) as
select
  x.name, x.cron, x.time_zone, x.due_at, x.error, x.service as service_name, x.message_type as message_type_name,
  x.key as message_key, x.body as message_body
from soda.schedule x
left join soda.service s on s.name = x.service
where (coalesce(s.queue_id, 0) = any((select soda.visible_queues())::int[])) is not false;
