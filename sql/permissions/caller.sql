-- Inside an entry point current_user is Soda's owner, so this is who is really asking.
create or replace function soda.caller()
returns name language sql stable as $$
  select coalesce(nullif(current_setting('role'), 'none')::name, session_user)
$$;
