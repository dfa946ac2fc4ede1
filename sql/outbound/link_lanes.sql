-- The services that a link has messages for, packed or not.
create or replace function soda.link_lanes(link_id int)
returns setof text language sql stable security definer rows 3 as $$
  select soda.lanes_with_messages($1) collate "C"
  union
  select l.name from soda.outbound_lane l where l.link_id = $1 and l.packed > l.acknowledged and l.name <> ''
$$;
