-- The one way into the transmission queue: posts with their keys, or a dialog's messages to its shadow.
-- `validation` is null for a type that is not known here.
create or replace function soda.add_outgoing(
  link_id int, service text, message_type text, validation text, keys text[], bodies bytea[],
  shadow soda.endpoint default null, first_sequence bigint default null, error_code int default null,
  headers jsonb[] default null
) returns void language plpgsql as $$
#variable_conflict use_variable
declare
  enqueued_at timestamptz := clock_timestamp();
  origin int := soda.origin();
  contract text;
  expires_at timestamptz;
  seen bigint;
  rung boolean;
begin
  if shadow.handle is not null then
    select c.name, (select e.expires_at from soda.endpoint e where e.handle = shadow.far_handle and first_sequence = 0)
    into contract, expires_at from soda.contract c where c.id = shadow.contract_id;
    if shadow.protocol_id is not null then
      seen := greatest(soda.turns_received(shadow.far_handle, shadow.handle), (soda.turn_before(shadow.far_handle)).seen);
    end if;
  end if;
  insert into soda.outgoing
  select nextval('soda.message_id'), enqueued_at, link_id, service, message_type, m.key,
    case when m.large = 'inline' and (headers[m.position] ? 'shared') is not true
      then soda.append_body(null, m.body) else coalesce(m.enclosure, m.body) end,
    shadow.far_handle, shadow.conversation_id, not shadow.is_initiator, shadow.far_service, contract, expires_at,
    first_sequence + m.position - 1, error_code, m.large, case when m.large is not null then link_id end, null, null, origin,
    headers[m.position], seen
  from (
    select u.*, case
      when u.enclosure is not null then 'enclosure'
      when octet_length(u.body) > 1024 * 1024 or headers[u.position] ? 'shared' then 'inline'
      when validation = 'stream' or validation is null and soda.is_stored_body(u.body) then 'stream'
    end as large
    from (
      select u.*, case when error_code is null and (soda.mentions_payload(u.body) or soda.has_ticket_property(headers[u.position]))
        then soda.enclose_payloads(u.body, headers[u.position]) end as enclosure
      from unnest(bodies, keys) with ordinality u (body, key, position)
    ) u offset 0
  ) m;
  -- Nobody waits for the end of a request, or for the answer to an end. Sent at once, it would keep the lane from
  -- the next message for a whole exchange, so it goes with that one, or at the transport's next poll.
  if shadow.handle is null or error_code is not null or not soda.is_last_word(message_type)
    or not shadow.ended and shadow.far_service <> 'soda/requests'
  then
    rung := soda.ring_doorbell(0);
  end if;
end $$;
