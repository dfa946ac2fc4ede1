-- Sent, but not yet available to the far side. A message for a disabled queue is stored in that
-- queue at once, so enabling it has nothing to move; it shows here until then.
create or replace view soda.transmission_queue with (security_barrier) as
select
  w.conversation_handle, w.to_service_name, w.from_service_name, c.name as service_contract_name, w.enqueue_time,
  w.message_sequence_number, t.name as message_type_name,
  t.name = 'http://schemas.microsoft.com/SQL/ServiceBroker/Error' as is_conversation_error,
  t.name = 'http://schemas.microsoft.com/SQL/ServiceBroker/EndDialog' as is_end_of_dialog,
  w.message_body, w.transmission_status, w.priority, w.message_key
from (
  select x.handle as conversation_handle, x.to_service as to_service_name, e.service_name as from_service_name,
    e.contract_id, x.enqueued_at as enqueue_time, x.sequence as message_sequence_number, x.message_type_id,
    x.body as message_body, e.priority, null::text as message_key,
    case when exists (select from soda.service s where s.name = x.to_service)
      then format('Service "%s" is new. A host or its next receive will deliver this.', x.to_service)
      else format('Service "%s" does not exist.', x.to_service)
    end as transmission_status
  from soda.transmission x join soda.endpoint e on e.handle = x.handle
  union all
  select e.far_handle, s.name, e.far_service, m.contract_id, m.enqueued_at, m.sequence, m.message_type_id,
    m.body, m.priority, m.key, format('Queue "%s" is disabled.', q.name)
  from soda.queue q
  join soda.message m on m.queue_id = q.id and m.enqueued_at >= q.disabled_at
  join soda.service s on s.id = m.service_id
  left join soda.endpoint e on e.handle = m.handle
  where exists (select from soda.queue d where d.disabled_at is not null)
) w
left join soda.contract c on c.id = w.contract_id
left join soda.message_type t on t.id = w.message_type_id
where (coalesce((select x.queue_id from soda.service x where x.name = w.from_service_name), 0) = any((select soda.visible_queues())::int[])) is not false;
