-- A run is counted beforehand, in case it crashes its process. A process that lost only its
-- connection puts the count back, and frees the group if it has been parked on that count meanwhile.
create or replace function soda.acquit(queue text, group_id uuid, message_id bigint, interruptions int)
returns void language plpgsql security definer as $$
#variable_conflict use_variable
declare
  q soda.queue_head;
  m record;
  parked boolean;
begin
  perform soda.authorize('receive', queue), soda.lock_group(group_id);
  select * into q from soda.queue_head h where h.name = queue;
  select x.ctid, x.interruptions into m from soda.message x
  where x.ctid = coalesce(
    soda.locate(q, group_id, message_id),
    (select s.ctid from soda.message s where s.group_id = group_id and s.hold = 's' and s.id = message_id and s.queue_id = q.id));
  if not found or m.interruptions <= interruptions then
    return;
  end if;

  parked := exists (
    select from soda.group_hold h where h.group_id = group_id and h.message_id = message_id and h.reason = 'parked');
  -- Parking added the interruptions to the attempts.
  update soda.message x
  set interruptions = interruptions, attempts = x.attempts - case when parked then m.interruptions else 0 end
  where x.ctid = m.ctid;
  if parked then
    perform soda.release_group(group_id);
  end if;
end $$;
