-- Takes the message that a group was held 'running' for. Nothing, if the hold has lapsed.
create or replace function soda.resume(group_id uuid, token uuid)
returns setof soda.taken language plpgsql security definer as $$
#variable_conflict use_variable
declare
  q soda.queue_head;
  hold soda.group_hold;
  m soda.taken;
begin
  perform soda.lock_group(group_id);
  select * into hold from soda.group_hold h where h.group_id = group_id and h.token = token;
  if not found then
    return;
  end if;
  if hold.slot is not null then
    perform pg_advisory_xact_lock(soda.slot_key(hold.queue_id, hold.slot));
  end if;
  delete from soda.group_hold h where h.group_id = group_id;

  select * into q from soda.queue_head h where h.id = hold.queue_id;
  delete from soda.message x where x.ctid = soda.locate(q, group_id, hold.message_id) returning x.*, false into m;
  if not found then
    return;
  end if;
  perform soda.authorize('receive', q.name), soda.keep_received(q, m);
  if m.handle is null and m.contract_id is null then
    perform soda.spend_group_timer(group_id, m.body);
  end if;
  perform soda.set_current(group_id, m.key);
  return next m;
end $$;
