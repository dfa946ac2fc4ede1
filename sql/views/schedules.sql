create or replace view soda.schedules with (security_barrier) as
select
  x.name, x.cron, x.time_zone, x.due_at, x.error, s.name as service_name, t.name as message_type_name,
  x.key as message_key, x.body as message_body
from soda.schedule x
join soda.service s on s.id = x.service_id
join soda.message_type t on t.id = x.message_type_id
where (s.queue_id = any((select soda.visible_queues())::int[])) is not false;
