create or replace function soda.disable_poisoned(queue_id int)
returns void language plpgsql as $$
begin
  update soda.queue q set disabled_at = clock_timestamp() where q.id = queue_id and q.disabled_at is null;
  if found then
    perform soda.raise_event(queue_id, 'BROKER_QUEUE_DISABLED');
  end if;
end $$;
