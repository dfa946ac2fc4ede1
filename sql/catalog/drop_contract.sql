create or replace function soda.drop_contract(name text)
returns void language plpgsql security definer as $$
#variable_conflict use_variable
declare
  existing soda.contract := soda.find_contract(name);
  e soda.endpoint;
begin
  perform soda.refuse_built_in('contract', name, existing.built_in);
  perform soda.refuse_in_use('contract', name, 'service', (
    select min(s.name) from soda.service_contract u join soda.service s on s.id = u.service_id
    where u.contract_id = existing.id));
  perform soda.refuse_in_use('contract', name, 'priority',
    (select min(p.name) from soda.priority_rule p where p.contract_id = existing.id));
  for e in select * from soda.endpoint x where x.contract_id = existing.id loop
    perform soda.fail_endpoint(e.handle, -8487, format('The contract "%s" has been dropped.', name));
  end loop;
  delete from soda.contract c where c.id = existing.id;
end $$;
