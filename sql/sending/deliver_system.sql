-- Queues a DialogTimer or, given a code, an Error. Both overtake the dialog's other messages.
create or replace function soda.deliver_system(e soda.endpoint, code int default null, description text default null)
returns void language plpgsql as $$
declare
  service soda.service := soda.lock_service(e.service_name);
  message_type soda.message_type := soda.system_type(case when code is null then 'DialogTimer' else 'Error' end);
begin
  if e.link_id is not null then
    perform soda.add_outgoing(e.link_id, e.service_name, message_type.name, 'none', null,
      array[convert_to(description, 'UTF8')], e, -1, code);
  -- A service that was dropped while we waited for the lock has ended its side.
  elsif service.id is not null then
    perform soda.deliver(service, message_type, array[case when code is not null then soda.error_body(code, description) end],
      null, e.contract_id, null, e.group_id, e.handle, e.priority, case when code is null then -2 else -1 end);
  end if;
end $$;
