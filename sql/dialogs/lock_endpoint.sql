-- Locks the endpoint's group and returns the endpoint as it then stands: all null if there is none.
-- `locked` is a group that the transaction holds already, as it does the one that it has received from.
create or replace function soda.lock_endpoint(wanted uuid, locked uuid default null)
returns soda.endpoint language plpgsql as $$
declare
  e soda.endpoint;
  done text;
begin
  locked := coalesce(locked, soda.current_group());
  loop
    select * into e from soda.endpoint x where x.handle = wanted;
    -- It may have moved while we waited.
    exit when not found or e.group_id = locked;
    locked := e.group_id;
    done := soda.lock_group(locked);
  end loop;
  if current_setting('transaction_isolation') <> 'read committed' then
    -- An older snapshot could miss a change. The row lock turns that into a serialization failure.
    perform from soda.endpoint x where x.handle = wanted for no key update;
  end if;
  return e;
end $$;
