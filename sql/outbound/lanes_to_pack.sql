create or replace function soda.lanes_to_pack(link_id int)
returns setof text language sql stable as $$
  select w.name from soda.lanes_with_messages($1) w (name)
  where (select l.waits from soda.outbound_lane l where l.link_id = $1 and l.name = w.name) is not true
$$;
