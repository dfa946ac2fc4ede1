-- SQL cannot apply an XSD or a JSON Schema. Unless the sender did, the message waits for a host.
create or replace function soda.hold_for_check(message_type soda.message_type, fingerprint text)
returns "char" language sql immutable as $$
  select case
    when message_type.validation in ('valid_xml', 'json_schema')
      and (fingerprint = message_type.fingerprint) is not true
    then 'u'::"char"
  end
$$;
