-- Creates the target's endpoint for a locked initiator, and delivers what was waiting for it.
-- All null if the service does not offer the contract.
create or replace function soda.open_target(e soda.endpoint, target soda.service)
returns soda.endpoint language plpgsql as $$
declare
  far soda.endpoint;
  waiting soda.transmission;
begin
  if not exists (select from soda.service_contract u where u.service_id = target.id and u.contract_id = e.contract_id) then
    return far;
  end if;
  far := soda.create_endpoint(target, e.service_name, e.contract_id, e.expires_at, initiator => e);
  update soda.endpoint x set started = true, far_opened = true where x.handle = e.handle;
  if e.started then
    for waiting in
      with gone as (delete from soda.transmission t where t.handle = e.handle returning t.*)
      select * from gone order by sequence
    loop
      perform soda.deliver(target, t, array[waiting.body], waiting.hold, far.contract_id, null, far.group_id,
        far.handle, far.priority, waiting.sequence)
      from soda.message_type t where t.id = waiting.message_type_id;
    end loop;
  end if;
  return far;
end $$;
