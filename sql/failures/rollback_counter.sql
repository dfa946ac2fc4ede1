-- Rollbacks are counted in a sequence, since nothing else survives one. Its value is the last
-- receiving transaction's id times eight, plus the rollbacks in a row before it.
create or replace function soda.rollback_counter(queue_id int)
returns text language sql immutable as $$
  select 'soda.rollbacks_' || queue_id::text
$$;
