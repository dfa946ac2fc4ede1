-- A service's dialogs, groups and timers belong to whoever may receive from its queue. The built-in
-- services act for anyone, and their handles are known only to the one they act for.
create or replace function soda.authorize_service(service_id int)
returns void language plpgsql stable as $$
begin
  if service_id is not null and not soda.is_owner()
    and (select s.built_in from soda.service s where s.id = service_id) is not true
  then
    perform soda.authorize('receive', soda.queue_name(service_id));
  end if;
end $$;
