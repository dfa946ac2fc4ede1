create or replace view soda.group_timers with (security_barrier) as
select t.group_id as conversation_group_id, t.name, t.due_at
from soda.group_timer t
left join soda.conversation_group g on g.id = t.group_id
where t.due_at is not null
  and (coalesce((select x.queue_id from soda.service x where x.id = g.service_id), 0) = any((select soda.visible_queues())::int[])) is not false;
