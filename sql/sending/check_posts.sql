-- Checks all about posts but their bodies, and locks their service for sending.
create or replace function soda.check_posts(
  service text, keys text[], message_type text,
  out target soda.service, out sent_type soda.message_type, out contract_id int
) language plpgsql as $$
declare
  key text;
begin
  if not soda.is_owner() then
    perform soda.authorize('send', service);
  end if;
  target := soda.lock_service(service);
  select t.* into sent_type from soda.message_type t where t.name = message_type collate "C";
  select u.contract_id into contract_id
  from soda.service_contract u
  where u.service_id = target.id and (
    select c.by_initiator from soda.contract_message_type c
    where c.contract_id = u.contract_id and c.message_type_id = sent_type.id)
  limit 1;
  if not found then
    perform soda.find_service(service), soda.find_message_type(message_type);
    raise exception 'no contract of service "%" lets an initiator send message type "%"', service, message_type
      using errcode = 'SB020', hint = 'Post a type that one of its contracts lists under initiator.';
  end if;

  foreach key in array coalesce(keys, '{}') loop
    if octet_length(key) > 4096 then
      raise exception 'a key of % bytes is over the limit of 4096', octet_length(key)
        using errcode = 'SB001', hint = 'Use a shorter key, or a hash of it.';
    end if;
  end loop;
end $$;
