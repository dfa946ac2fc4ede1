-- soda.send_many for a transaction that many senders share, which must not wait for any one's group.
-- False if the group is busy, and nothing was sent.
create or replace function soda.try_send(handle uuid, message_type text, bodies bytea[], fingerprint text, properties jsonb[])
returns boolean language plpgsql security definer as $$
#variable_conflict use_variable
declare
  locked uuid;
  done text;
begin
  select e.group_id into locked from soda.endpoint e where e.handle = handle;
  if found and not soda.try_lock_group(locked) then
    return false;
  end if;
  done := soda.send_from(soda.find_endpoint(handle, locked), message_type, bodies, fingerprint,
    soda.to_headers(properties, cardinality(bodies)));
  return true;
end $$;
