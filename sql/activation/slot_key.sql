create or replace function soda.slot_key(queue_id int, slot int)
returns bigint language sql immutable as $$
  select (x'50DB0000'::bigint + slot) << 32 | queue_id::bigint
$$;
