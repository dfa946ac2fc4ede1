-- The newest messages kept from a queue, or on their way to a service of that name, as soda.discarded_messages has them.
-- That view cannot stop early, since no limit passes its security barrier.
create or replace function soda.peek_discarded(queue text, top bigint)
returns table (
  queuing_order bigint, service_name text, message_type_name text, message_key text, conversation_group_id uuid,
  conversation_handle uuid, attempts int, message_body bytea, topic text, properties jsonb,
  message_enqueue_time timestamptz, discarded_at timestamptz, reason text, error text
) language sql stable security definer as $$
  select d.id, d.service_name, d.message_type_name, d.key, d.group_id, d.handle, d.attempts,
    soda.body_of(d.body, d.headers), d.headers ->> 'topic', d.headers -> 'properties',
    d.enqueued_at, d.discarded_at, d.reason, d.error
  from soda.discarded_message d
  where coalesce(d.queue_name, d.service_name) = $1 collate "default"
    and ((select soda.is_owner()) or d.queue_name is not null)
    and (select (coalesce((select q.id from soda.queue q where q.name = $1 collate "C"), 0) = any(soda.visible_queues())) is not false)
  order by d.discarded_at desc, d.id desc limit $2
$$;
