-- Locks up to `top` free rate tokens. No reader waits for another, and a rollback spends nothing.
create or replace function soda.free_tokens(queue_id int, top int)
returns tid[] language plpgsql as $$
#variable_conflict use_variable
declare
  moment timestamptz := clock_timestamp();
begin
  return array(
    select t.ctid from soda.rate_token t where t.queue_id = queue_id and t.free_at <= moment
    order by t.free_at limit top for update skip locked);
end $$;
