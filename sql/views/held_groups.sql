create or replace view soda.held_groups with (security_barrier) as
select
  q.name as queue_name, s.name as service_name, h.group_id as conversation_group_id, h.key as message_key,
  h.reason, h.message_id as queuing_order, t.name as message_type_name, h.attempts, h.error, h.held_at, h.until
from soda.group_hold h
left join soda.queue q on q.id = h.queue_id
left join soda.service s on s.id = h.service_id
left join soda.message_type t on t.id = h.message_type_id
where (h.queue_id = any((select soda.visible_queues())::int[])) is not false;
