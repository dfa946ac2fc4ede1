-- What has not been received. Status 2 marks a message that cannot be received yet.
create or replace view soda.messages as
select
  q.name as queue_name,
  case when m.hold is null and h.group_id is null and not u.unchecked then 1 else 2 end::smallint as status,
  m.priority, m.id as queuing_order,
  coalesce(e.group_id, m.group_id) as conversation_group_id,
  m.handle as conversation_handle, m.sequence as message_sequence_number,
  s.name as service_name, m.service_id, c.name as service_contract_name, m.contract_id as service_contract_id,
  t.name as message_type_name, m.message_type_id, m.validation::text, m.body as message_body,
  m.enqueued_at as message_enqueue_time, m.key as message_key, m.attempts,
  case when u.unchecked then 'unchecked' else h.reason end as hold_reason
from soda.message m
cross join lateral (
  select coalesce(m.sequence, 0) >= 0 and exists (
    select from soda.message x
    where coalesce(x.handle, x.group_id) = coalesce(m.handle, m.group_id) and x.hold = 'u' and x.id <= m.id
  ) as unchecked
) u
left join soda.endpoint e on e.handle = m.handle
left join soda.group_hold h on h.group_id = m.group_id
left join soda.queue q on q.id = m.queue_id
left join soda.service s on s.id = m.service_id
left join soda.contract c on c.id = m.contract_id
left join soda.message_type t on t.id = m.message_type_id
where m.handle is null or not e.ended;
