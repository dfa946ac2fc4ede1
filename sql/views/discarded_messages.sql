create or replace view soda.discarded_messages with (security_barrier) as
select
  d.queue_name, d.id as queuing_order, d.group_id as conversation_group_id, d.handle as conversation_handle,
  d.sequence as message_sequence_number, d.service_name, d.contract_name as service_contract_name,
  d.message_type_name, soda.body_of(d.body, d.headers) as message_body,
  d.enqueued_at as message_enqueue_time, d.key as message_key,
  d.attempts, d.reason, d.error, d.discarded_at, d.headers ->> 'topic' as topic, d.headers -> 'properties' as properties
from soda.discarded_message d
where (select soda.visible_queues()) is null
  or d.queue_name collate "C" = any(array(select q.name from soda.queue q where q.id = any((select soda.visible_queues())::int[])));
