-- Takes the far side's word on one lane, which soda.lanes_behind has found to fit.
create or replace function soda.acknowledge(link soda.link, mark jsonb)
returns void language plpgsql as $$
declare
  lane soda.outbound_lane := (select l from soda.outbound_lane l where l.link_id = link.id and l.name = mark ->> 'lane');
  received bigint := mark ->> 'number';
  waits boolean := mark -> 'waits';
  lost boolean := (mark ->> 'missedRound')::int = lane.round;
  rejection record;
  opened bigint;
  messages soda.outgoing[];
  refused soda.outgoing;
begin
  if lane.name is null or received < lane.acknowledged or received = lane.acknowledged and waits = lane.waits and not lost then
    return;
  end if;
  for rejection in
    select * from jsonb_to_recordset(mark -> 'rejected') r (parcel bigint, first int, last int, code int, why text)
    where r.parcel > lane.acknowledged and r.parcel <= received
  loop
    if rejection.parcel is distinct from opened then
      opened := rejection.parcel;
      messages := (select p.messages from soda.parcel p where p.link_id = link.id and p.lane = lane.name and p.number = opened);
    end if;
    perform soda.keep_undelivered(messages[rejection.first + 1:rejection.last + 1], 'rejected',
      format('"%s" rejected it: %s', link.name, rejection.why));
    refused := messages[rejection.first + 1];
    if refused.handle is not null then
      -- Shadows are written only under this lock.
      perform soda.lock_link(link.id, 'inbound');
      perform soda.try_close_shadow(
        soda.find_shadow(link, refused.conversation_id, not refused.from_initiator), rejection.code, rejection.why);
    end if;
  end loop;

  delete from soda.parcel p
  where p.link_id = link.id and p.lane = lane.name and p.number > lane.acknowledged and p.number <= received;
  update soda.outbound_lane l
  set acknowledged = received, acknowledged_token = (mark ->> 'token')::uuid, waits = (mark -> 'waits')::boolean,
    forwarded = case when lost then 0 else l.forwarded end, round = l.round + lost::int
  where l.link_id = link.id and l.name = lane.name;
end $$;
