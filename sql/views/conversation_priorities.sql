create or replace view soda.conversation_priorities as
select p.name, p.level, c.name as contract, s.name as local_service, p.remote_service
from soda.priority_rule p
left join soda.contract c on c.id = p.contract_id
left join soda.service s on s.id = p.service_id;
