-- Records an activation that has not led to a receive: see soda.needs_reader.
create or replace function soda.note_activation(queue_id int, message_id bigint, error text)
returns void language plpgsql security definer as $$
begin
  perform soda.authorize('receive', q.name) from soda.queue q where q.id = $1;
  insert into soda.queue_monitor values ($1, clock_timestamp(), $2, $3)
  on conflict on constraint queue_monitor_pkey
  do update set notified_at = excluded.notified_at, message_id = excluded.message_id, error = excluded.error;
end $$;
