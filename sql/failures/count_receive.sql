create or replace function soda.count_receive(queue_id int)
returns void language plpgsql as $$
declare
  -- First, since this locks the counter, or finds that it has just been dropped.
  so_far int := least(soda.rollbacks(queue_id), 5);
begin
  perform setval(to_regclass(soda.rollback_counter(queue_id)), pg_current_xact_id()::text::bigint * 8 + so_far);
end $$;
