create or replace function soda.drop_event_notification(name text)
returns void language plpgsql security definer as $$
#variable_conflict use_variable
declare
  handle uuid;
  e soda.endpoint;
begin
  delete from soda.event_notification n where n.name = name collate "C" returning n.handle into handle;
  if not found then
    perform soda.raise_unknown('event notification', 'soda.event_notification', name);
  end if;
  e := soda.lock_endpoint(handle);
  if not e.ended then
    perform soda.end_endpoint(e, null, null);
  end if;
end $$;
