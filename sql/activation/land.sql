create or replace function soda.land(queue_id int, slot int)
returns void language sql as $$
  select set_config('soda.activated', '', false), pg_advisory_unlock(soda.slot_key(queue_id, slot)),
    set_config('role', current_setting('soda.host_role'), false), set_config('soda.host_role', '', false)
$$;
