-- The first messages of a queue, as soda.messages has them. That view cannot stop early: it spans three indexes.
-- Here each gives its first few, and only those that are shown have their bodies read.
create or replace function soda.peek(queue text, top bigint)
returns table (
  queuing_order bigint, service_name text, message_type_name text, message_key text, conversation_group_id uuid,
  conversation_handle uuid, attempts int, validation text, message_body bytea, topic text, properties jsonb,
  message_enqueue_time timestamptz, hold_reason text, error text
) language sql stable security definer as $$
  with live as not materialized (
    select m.* from soda.message m
    where m.handle is null or (select not e.ended from soda.endpoint e where e.handle = m.handle)
  ), shown as (
    select m.* from soda.queue q, unnest(q.levels) p (level), lateral (
      (select * from live x where x.queue_id = q.id and x.priority = p.level and x.hold is null order by x.id limit $2)
      union all
      (select * from live x where x.queue_id = q.id and x.priority = p.level and x.hold = 'u' order by x.id limit $2)
      union all
      select s.* from soda.group_hold h, lateral (
        select * from live x where x.group_id = h.group_id and x.priority = p.level and x.hold = 's' order by x.id limit $2) s
      -- Looking for a priority that a group does not have would read all of it.
      where h.queue_id = q.id and (p.level = 5 or (
        select true from soda.endpoint e where e.group_id = h.group_id and not e.ended and e.priority = p.level limit 1))
    ) m
    where q.name = $1 collate "C" and (q.id = any(soda.visible_queues())) is not false
    order by m.priority desc, m.id limit $2
  )
  select m.id, (select s.name from soda.service s where s.id = m.service_id),
    (select t.name from soda.message_type t where t.id = m.message_type_id), m.key,
    coalesce((select e.group_id from soda.endpoint e where e.handle = m.handle), m.group_id), m.handle, m.attempts,
    m.validation::text, soda.body_of(m.body, m.headers), m.headers ->> 'topic', m.headers -> 'properties', m.enqueued_at,
    -- One past its id, so that it counts itself.
    case when soda.is_behind_unchecked(m.handle, m.group_id, m.sequence, m.id + 1) then 'unchecked'
      else (select h.reason from soda.group_hold h where h.group_id = m.group_id) end,
    (select h.error from soda.group_hold h where h.group_id = m.group_id and h.message_id = m.id)
  from shown m order by m.priority desc, m.id
$$;
