-- The group this transaction last received from, for state queries.
create or replace function soda.current_group()
returns uuid language sql stable as $$
  select nullif(current_setting('soda.group', true), '')::uuid
$$;
