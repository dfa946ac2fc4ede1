-- Queues a DialogTimer or, given a code, an Error. Both overtake the dialog's other messages.
create or replace function soda.deliver_system(e soda.endpoint, code int default null, description text default null)
returns void language plpgsql as $$
declare
  service soda.service := soda.lock_service(e.service_name);
  body bytea;
begin
  if service.id is null then
    -- It was dropped while we waited for the lock, which ended its side.
    return;
  end if;
  if code is not null then
    body := convert_to(xmlelement(name "Error",
      xmlattributes('http://schemas.microsoft.com/SQL/ServiceBroker/Error' as xmlns),
      xmlelement(name "Code", code),
      -- XML cannot hold these characters, even escaped.
      xmlelement(name "Description", regexp_replace(description, '[\x01-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]', '?', 'g'))
    )::text, 'UTF8');
  end if;
  perform soda.deliver(service,
    soda.system_type(case when code is null then 'DialogTimer' else 'Error' end), array[body], null,
    e.contract_id, null, e.group_id, e.handle, e.priority, case when code is null then -2 else -1 end);
end $$;
