-- Plain SQL, so that it is inlined where a batch tries a thousand keys.
create or replace function soda.try_lock_group(group_id uuid)
returns boolean language sql as $$
  select case
    when soda.is_post_group(group_id) then pg_try_advisory_xact_lock(uuid_hash_extended(group_id, 0))
    else soda.try_lock_group_row(group_id)
  end
$$;
