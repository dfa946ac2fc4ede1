select *, null::boolean as crossed from (
  select status, priority, queuing_order, conversation_group_id, conversation_handle, message_sequence_number,
    service_name, service_id, service_contract_name, service_contract_id, message_type_name, message_type_id,
    validation, message_body, message_enqueue_time
  from soda.messages where queue_name = (select :queue)
  union all
  select r.status, r.priority, r.queuing_order, r.conversation_group_id, r.conversation_handle, r.message_sequence_number,
    r.service_name, s.service_id, r.service_contract_name, c.contract_id, r.message_type_name, t.message_type_id,
    case when t.validation like '%xml' then 'X' when t.validation = 'empty' then 'E' else 'N' end, r.message_body, r.message_enqueue_time
  from soda.retained_messages r
  left join soda.services s on s.name = r.service_name
  left join soda.contracts c on c.name = r.service_contract_name
  left join soda.message_types t on t.name = r.message_type_name
  where r.queue_name = (select :queue)
) m order by queuing_order
