create or replace view soda.contracts as
select
  c.id as contract_id, c.name,
  coalesce(array_agg(t.name::text order by t.name) filter (where u.by_initiator), '{}') as initiator,
  coalesce(array_agg(t.name::text order by t.name) filter (where u.by_target), '{}') as target,
  c.built_in
from soda.contract c
join soda.contract_message_type u on u.contract_id = c.id
join soda.message_type t on t.id = u.message_type_id
group by c.id;
