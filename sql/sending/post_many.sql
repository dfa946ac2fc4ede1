-- Posts bodies[i] to keys[i], in order. With null keys no post has a key.
create or replace function soda.post_many(
  service text, keys text[], message_type text, bodies bytea[], fingerprint text default null
) returns void language plpgsql security definer as $$
declare
  target soda.service := soda.lock_service(service);
  sent_type soda.message_type;
  sent_contract_id int;
  key text;
begin
  select t.* into sent_type from soda.message_type t where t.name = message_type collate "C";
  select u.contract_id into sent_contract_id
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

  if cardinality(keys) <> cardinality(bodies) then
    raise exception 'there are % keys for % bodies', cardinality(keys), cardinality(bodies)
      using errcode = 'SB001', hint = 'Pass one key for each body, or null for no keys.';
  end if;
  foreach key in array coalesce(keys, '{}') loop
    if octet_length(key) > 4096 then
      raise exception 'a key of % bytes is over the limit of 4096', octet_length(key)
        using errcode = 'SB001', hint = 'Use a shorter key, or a hash of it.';
    end if;
  end loop;

  perform soda.deliver(target, sent_type, soda.check_bodies(sent_type, bodies, fingerprint),
    soda.hold_for_check(sent_type, fingerprint), sent_contract_id, keys);
end $$;

create or replace function soda.post_many(service text, keys text[], message_type text, bodies text[])
returns void language sql as $$ select soda.post_many(service, keys, message_type, soda.to_bodies(message_type, bodies)) $$;

create or replace function soda.post_many(service text, keys text[], message_type text, bodies jsonb[])
returns void language sql as $$ select soda.post_many(service, keys, message_type, bodies::text[]) $$;
