-- The parcels up to this number need not be sent again.
create or replace function soda.handed_over(link soda.link, lane soda.outbound_lane)
returns bigint language sql immutable as $$
  select greatest(lane.acknowledged, case when link.forwarder_id is not null then lane.forwarded end)
$$;
