create or replace function soda.is_subscriber(role name)
returns boolean language sql stable security definer as $$
  select soda.is_owner() or role = soda.caller()
$$;
