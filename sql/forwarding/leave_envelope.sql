-- Keeps an envelope until its recipient collects it. Leave to forward in one direction covers the answers.
create or replace function soda.leave_envelope(peer_id uuid, generation int, recipient_name text, topic text, bytes bytea)
returns void language plpgsql security definer as $$
#variable_conflict use_variable
declare
  sender soda.peer := soda.admit_to_forwarder(peer_id, generation);
  recipient soda.peer := (select p from soda.peer p where p.name = recipient_name collate "C");
  bytes_before bigint;
  oldest bigint;
  rung boolean;
begin
  if recipient.id is null or not (recipient.name = any(sender.forward_to) or sender.name = any(recipient.forward_to)) then
    raise exception 'peer "%" may not have anything forwarded to "%"', sender.name, recipient_name
      using errcode = 'SB050', hint = 'On the forwarder, add both as peers, and one with --forward-to the other.';
  end if;
  topic := concat(sender.id, recipient.id) || topic;
  delete from soda.forwarded_envelope f where f.topic = topic collate "C";

  select f.bytes_before + octet_length(f.bytes) into bytes_before from soda.forwarded_envelope f
  where f.sender = sender.id and f.recipient = recipient.id order by f.bytes_before desc limit 1;
  select f.bytes_before into oldest from soda.forwarded_envelope f
  where f.sender = sender.id and f.recipient = recipient.id order by f.bytes_before limit 1;
  if bytes_before - oldest > 4::bigint * 1024 * 1024 * 1024 then
    raise exception 'the forwarder already keeps 4 GiB from "%" for "%"', sender.name, recipient.name
      using errcode = 'SB023', hint = 'The rest follows once that has been collected.';
  end if;
  insert into soda.forwarded_envelope (recipient, sender, bytes_before, topic, bytes)
  values (recipient.id, sender.id, coalesce(bytes_before, 0), topic, bytes);
  rung := soda.ring_doorbell(0);
end $$;
