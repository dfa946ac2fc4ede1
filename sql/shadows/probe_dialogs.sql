-- After a restore on either side, says how much has been sent on each open dialog. If the far side has
-- less, or no such dialog, it rejects the probe, and so a dialog that would wait for ever gets an Error.
create or replace function soda.probe_dialogs(link_id int)
returns void language plpgsql as $$
#variable_conflict use_variable
begin
  insert into soda.outgoing (id, enqueued_at, link_id, service, message_type, handle, conversation_id, from_initiator,
    from_service, contract, sequence, origin)
  select nextval('soda.message_id'), clock_timestamp(), link_id, near.far_service, 'soda/Probe', near.handle, near.conversation_id,
    near.is_initiator, near.service_name, (select c.name from soda.contract c where c.id = near.contract_id),
    (select c.next_sequence from soda.send_counter c where c.handle = near.handle order by c.next_sequence desc limit 1), soda.origin()
  from soda.endpoint shadow, lateral (select * from soda.endpoint e where e.handle = shadow.far_handle offset 0) near
  where shadow.link_id = link_id and not shadow.ended and not near.ended and not near.errored
    and not exists (select from soda.outgoing o where o.handle = near.handle and o.message_type = 'soda/Probe');
  perform soda.ring_doorbell(0);
end $$;
