create or replace function soda.refuse_contract(e soda.endpoint)
returns void language plpgsql as $$
begin
  perform soda.fail_endpoint(e.handle, -8408, format('Service "%s" does not offer contract "%s".',
    e.far_service, (select c.name from soda.contract c where c.id = e.contract_id)));
end $$;
