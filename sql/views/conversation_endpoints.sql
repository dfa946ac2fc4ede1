create or replace view soda.conversation_endpoints with (security_barrier) as
select
  e.handle as conversation_handle, e.conversation_id, e.is_initiator, e.service_id, e.service_name,
  e.contract_id as service_contract_id, c.name as service_contract_name, e.group_id as conversation_group_id,
  e.expires_at as lifetime, s.state,
  case s.state
    when 'SO' then 'STARTED_OUTBOUND' when 'CO' then 'CONVERSING' when 'ER' then 'ERROR'
    when 'DI' then 'DISCONNECTED_INBOUND' when 'DO' then 'DISCONNECTED_OUTBOUND'
  end as state_desc,
  e.far_service, e.timer_at as dialog_timer,
  (select max(n.next_sequence) from soda.send_counter n where n.handle = e.handle) as send_sequence,
  coalesce(
    (select m.sequence from soda.message m where m.handle = e.handle and least(m.sequence, 0) = 0 order by m.id limit 1),
    (select max(n.next_sequence) from soda.send_counter n where n.handle = e.far_handle),
    0) as receive_sequence,
  e.service_name in (select x.name from soda.service x where x.built_in) as is_system,
  e.priority, e.name, coalesce(k.far_broker, e.wanted_broker) as far_broker_instance, k.name as peer
from soda.endpoint e
left join soda.endpoint far on far.handle = e.far_handle
left join soda.link k on k.id = far.link_id
left join soda.contract c on c.id = e.contract_id,
lateral (select soda.endpoint_state(e, far) as state) s
where s.state <> 'CD' and e.link_id is null
  and ((select soda.visible_queues()) is null or (coalesce((select x.queue_id from soda.service x where x.id = e.service_id), 0) = any((select soda.visible_queues())::int[])) is not false);
