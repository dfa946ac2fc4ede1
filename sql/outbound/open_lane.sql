create or replace function soda.open_lane(link_id int, name text)
returns soda.outbound_lane language plpgsql as $$
#variable_conflict use_variable
declare
  lane soda.outbound_lane;
begin
  select * into lane from soda.outbound_lane l where l.link_id = link_id and l.name = name collate "C";
  if not found and (name = '' or (select count(*) from soda.outbound_lane l where l.link_id = link_id) < 1000) then
    insert into soda.outbound_lane as l (link_id, name) values (link_id, name) returning l.* into lane;
  end if;
  return lane;
end $$;
