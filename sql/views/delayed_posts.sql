create or replace view soda.delayed_posts with (security_barrier) as
select d.id, d.due_at, s.name as service_name, t.name as message_type_name, d.key as message_key, d.body as message_body
from soda.delayed_post d
join soda.service s on s.id = d.service_id
left join soda.message_type t on t.id = d.message_type_id
where (s.queue_id = any((select soda.visible_queues())::int[])) is not false;
