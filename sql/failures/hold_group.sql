-- Keeps receivers off a group because of one of its messages, for `delay` or, if that is null, until
-- someone resolves it. Records the message's counts. Returns the token that soda.resume needs.
create or replace function soda.hold_group(
  queue text, group_id uuid, message_id bigint, reason text, delay interval, attempts int, interruptions int, error text
) returns uuid language plpgsql security definer as $$
#variable_conflict use_variable
declare
  q soda.queue_head;
  m soda.message;
  token uuid := gen_random_uuid();
begin
  perform soda.authorize('receive', queue), soda.lock_group(group_id);
  select * into q from soda.queue_head h where h.name = queue collate "C";
  if reason = 'parked' and q.disable_on_poison then
    perform soda.disable_poisoned(q.id);
    attempts := 0;
    interruptions := 0;
  end if;
  update soda.message x set attempts = attempts, interruptions = interruptions
  where x.ctid = soda.locate(q, group_id, message_id)
  returning x.* into m;
  if not found or reason = 'parked' and q.disable_on_poison then
    return null;
  end if;

  insert into soda.group_hold (group_id, queue_id, service_id, message_id, message_type_id, handle, key,
    reason, attempts, error, until, token, slot)
  values (group_id, q.id, m.service_id, m.id, m.message_type_id, m.handle,
    coalesce(m.key, (select g.key from soda.conversation_group g where g.id = group_id)),
    reason, attempts, error, clock_timestamp() + delay, token,
    case when reason = 'running' then nullif(current_setting('soda.slot', true), '')::int end)
  on conflict do nothing;
  perform soda.set_aside(q, group_id);
  return token;
end $$;
