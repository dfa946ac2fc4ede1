create or replace function soda.count_receive(queue_id int)
returns void language plpgsql as $$
begin
  perform setval(soda.rollback_counter(queue_id), pg_current_xact_id()::text::bigint * 8 + least(soda.rollbacks(queue_id), 5));
end $$;
