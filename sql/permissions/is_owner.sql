-- Only for use inside an entry point. Plain SQL, so that the owner's check is inlined.
create or replace function soda.is_owner()
returns boolean language sql stable as $$
  select pg_has_role(soda.caller(), current_user, 'usage')
$$;
