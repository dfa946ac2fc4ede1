create or replace function soda.count_lock(group_id uuid)
returns text language sql as $$
  select case when soda.is_post_group(group_id) and group_id is distinct from soda.current_group() then
    set_config('soda.keys_held', (coalesce(nullif(current_setting('soda.keys_held', true), ''), '0')::int + 1)::text, true)
  end
$$;
