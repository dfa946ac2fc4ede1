create or replace function soda.create_event_notification(name text, queue text, events text[], service text)
returns void language plpgsql security definer as $$
#variable_conflict use_variable
declare
  watched soda.queue := soda.find_queue(queue);
  target soda.service := soda.find_service(service);
  contract soda.contract := soda.find_contract('http://schemas.microsoft.com/SQL/Notifications/PostEventNotification');
begin
  perform soda.check_unused_name('event notification', 'soda.event_notification', name);
  events := upper(events::text)::text[];
  if (cardinality(events) > 0 and events <@ '{QUEUE_ACTIVATION,BROKER_QUEUE_DISABLED}') is not true then
    raise exception 'unknown events %', events
      using errcode = 'SB001', hint = 'List QUEUE_ACTIVATION, BROKER_QUEUE_DISABLED or both.';
  end if;
  if not exists (select from soda.service_contract u where u.service_id = target.id and u.contract_id = contract.id) then
    raise exception 'service "%" does not offer contract "%"', service, contract.name
      using errcode = 'SB020', hint = 'Add that contract to the service.';
  end if;
  insert into soda.event_notification
  values (name, watched.id, events, soda.begin_dialog('soda/events', service, contract.name));
  perform soda.check_one_activator(watched);
  delete from soda.queue_monitor m where m.queue_id = watched.id;
end $$;
