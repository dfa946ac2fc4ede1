-- Moves a lane's oldest messages into parcels. Those behind a body that is still going ahead in pieces
-- stay, so that their key or dialog keeps its order. One statement sees them all at one moment.
create or replace function soda.pack_lane(lane soda.outbound_lane, budget int)
returns void language plpgsql as $$
declare
  -- Small enough to cross a poor connection. A large message fills one, so a parcel has one ticket.
  parcel_weight constant int := 128 * 1024;
  moment timestamptz := clock_timestamp();
  made record;
begin
  for made in
    with uploads as materialized (
      select array(
        select o.id from soda.outgoing o where o.uploading_to = lane.link_id and o.service || '' = lane.name order by o.id limit 100
      ) as ids
    ), picked as (
      select * from soda.weigh_lane(lane, budget, parcel_weight)
    ), gone as (
      delete from soda.outgoing o using picked p where o.ctid = p.row_id returning o as message, p.weight, p.weight_before
    )
    select array_agg(g.message order by g.weight_before) as messages, sum(g.weight) as weight,
      max(g.weight_before + g.weight) < budget as has_room, min((g.message).id) as first_id, max((g.message).id) as last_id,
      (array_agg((g.message).body) filter (where (g.message).large is not null))[1] as ticket,
      (select u.ids from uploads u) as uploads,
      g.weight_before / parcel_weight = max(g.weight_before / parcel_weight) over () as is_last
    from gone g group by g.weight_before / parcel_weight order by g.weight_before / parcel_weight
  loop
    lane.packed := lane.packed + 1;
    insert into soda.parcel as p (link_id, lane, number, previous, packed_at, top_id, uploads, first_id, weight, ticket, messages)
    values (lane.link_id, lane.name, lane.packed, lane.packed_token, moment,
      case when not (made.is_last and made.has_room) then made.last_id end, made.uploads,
      made.first_id, made.weight, made.ticket, made.messages)
    returning p.token into lane.packed_token;
  end loop;
  if found then
    update soda.outbound_lane l set packed = lane.packed, packed_token = lane.packed_token
    where l.link_id = lane.link_id and l.name = lane.name;
  end if;
end $$;
