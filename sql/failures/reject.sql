-- A body that breaks its schema is kept for inspection and never delivered. A key goes on without
-- it. A dialog cannot, as it promises no gaps: both sides get an Error. While either side is busy,
-- the message stays unchecked for the next pass.
create or replace function soda.reject(queue_id int, id bigint, problem text)
returns void language plpgsql as $$
#variable_conflict use_variable
declare
  m record;
  receiver soda.endpoint;
  sender soda.endpoint;
begin
  select x.ctid, x.handle, x.sequence into m from soda.message x
  where x.queue_id = queue_id and x.id >= id and x.id <= id and x.hold = 'u' order by x.queue_id, x.id;
  select * into receiver from soda.endpoint e where e.handle = m.handle;
  if not found then
    perform soda.keep_discarded(array[m.ctid], 'invalid', problem);
    return;
  end if;
  select * into sender from soda.endpoint e where e.handle = receiver.far_handle;
  if not soda.try_lock_group(receiver.group_id) or sender.handle is not null and not soda.try_lock_group(sender.group_id) then
    return;
  end if;

  receiver := soda.lock_endpoint(m.handle);
  perform soda.keep_discarded(array(select x.ctid from soda.message x where x.handle = m.handle and x.id = id), 'invalid', problem);
  perform soda.keep_discarded(
    array(select x.ctid from soda.message x where x.handle = m.handle and x.sequence > m.sequence),
    'undeliverable', format('It followed the invalid message %s.', id));
  perform soda.fail_endpoint(sender.handle, -9615, left('A message failed validation: ' || problem, 3000));
  if m.sequence = 0 and not receiver.is_initiator then
    -- The target never saw this dialog.
    perform soda.remove_endpoint(receiver.handle, receiver.far_handle);
    perform soda.empty_endpoint(receiver);
  else
    perform soda.fail_endpoint(receiver.handle, -9615, left('A message failed validation: ' || problem, 3000));
  end if;
end $$;
