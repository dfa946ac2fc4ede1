-- Numbers messages from a locked endpoint and passes them to the far side, or keeps them until it
-- exists. Returns the first sequence number. The far row is only read: its owner may hold it.
create or replace function soda.transmit(
  e soda.endpoint, far soda.endpoint, message_type soda.message_type, bodies bytea[], hold "char"
) returns bigint language plpgsql as $$
declare
  target soda.service := soda.lock_service(e.far_service);
  first_sequence bigint;
  done text;
begin
  update soda.send_counter c set next_sequence = c.next_sequence + cardinality(bodies)
  where c.ctid = (select x.ctid from soda.send_counter x where x.handle = e.handle order by x.next_sequence desc limit 1)
  returning c.next_sequence - cardinality(bodies) into first_sequence;

  if e.far_opened and target.id is distinct from far.service_id then
    -- Its service was dropped while we waited for the lock.
    far := soda.far_endpoint(e);
  elsif not e.far_opened and target.id is not null then
    far := soda.open_target(e, target);
  elsif not e.started then
    update soda.endpoint x set started = true where x.handle = e.handle;
  end if;

  if far.handle is not null then
    if not far.ended then
      done := soda.deliver(target, message_type, bodies, hold, far.contract_id, null, far.group_id, far.handle,
        far.priority, first_sequence);
    end if;
    return first_sequence;
  end if;

  insert into soda.transmission (handle, sequence, message_type_id, hold, to_service, body)
  select e.handle, first_sequence + u.position - 1, message_type.id, hold, e.far_service, u.body
  from unnest(bodies) with ordinality u (body, position);
  if e.far_opened then
    perform soda.fail_endpoint(e.handle, -8462, 'The far endpoint no longer exists.');
  elsif target.id is not null then
    perform soda.refuse_contract(e);
  end if;
  return first_sequence;
end $$;
