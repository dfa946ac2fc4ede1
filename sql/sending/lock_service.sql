-- Reads a service in order to send to it: all null if there is none. The shared lock keeps it on its
-- queue until commit, and shows soda.raise_floor who may still commit a message.
create or replace function soda.lock_service(service_name text)
returns soda.service language plpgsql as $$
declare
  service soda.service;
begin
  if not pg_try_advisory_xact_lock_shared(soda.lock_key('service', hashtext(service_name))) then
    perform pg_advisory_xact_lock_shared(soda.lock_key('service', hashtext(service_name)));
  end if;
  if current_setting('transaction_isolation') = 'read committed' then
    select * into service from soda.service s where s.name = service_name;
  else
    -- An older snapshot could miss a move. The row lock turns that into a serialization failure.
    select * into service from soda.service s where s.name = service_name for share;
  end if;
  return service;
end $$;
