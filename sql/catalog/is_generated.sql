-- The trigger functions that Soda writes for the application's tables, which an upgrade rewrites and does not drop.
create or replace function soda.is_generated(function_name name)
returns boolean language sql immutable as $$
  select function_name ~ '^(watch|async_trigger)_\d+(_reader|_counter)?$'
$$;
