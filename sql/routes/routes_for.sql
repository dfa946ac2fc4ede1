-- The live routes for a service, oldest first, or null. Its own come before the service itself, and
-- that before the routes for any service.
create or replace function soda.routes_for(service text, is_here boolean)
returns soda.route[] language plpgsql as $$
#variable_conflict use_variable
declare
  routes soda.route[];
begin
  if current_setting('transaction_isolation') <> 'read committed' then
    -- An older snapshot could miss a change. The row lock turns that into a serialization failure.
    perform from soda.route r where coalesce(r.service, '') in (service collate "C", '') for share;
  end if;
  routes := array(
    select r from soda.route r
    where coalesce(r.service, '') = service collate "C" and coalesce(r.expires_at > clock_timestamp(), true)
    order by coalesce(r.service, ''), r.id);
  if cardinality(routes) > 0 then
    return routes;
  elsif is_here or service = '' then
    return null;
  end if;
  perform soda.lock_service('');
  return soda.routes_for('', false);
end $$;
