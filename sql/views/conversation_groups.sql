create or replace view soda.conversation_groups with (security_barrier) as
select g.id as conversation_group_id, g.service_id, s.name as service_name, g.key as message_key, g.state
from soda.conversation_group g
left join soda.service s on s.id = g.service_id
where (coalesce(s.queue_id, 0) = any((select soda.visible_queues())::int[])) is not false;
