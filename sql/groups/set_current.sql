create or replace function soda.set_current(group_id uuid, key text)
returns text language sql as $$
  select set_config('soda.group', coalesce(group_id::text, ''), true)
    || set_config('soda.key', coalesce('=' || key, ''), true)
$$;
