-- The leading key of the message_group index.
create or replace function soda.lane(queue_id int, priority smallint)
returns int language sql immutable as $$
  select queue_id * 16 + priority
$$;
