create or replace function soda.open_inbound_lane(link_id int, name text)
returns soda.inbound_lane language plpgsql as $$
#variable_conflict use_variable
declare
  lane soda.inbound_lane;
begin
  select * into lane from soda.inbound_lane l where l.link_id = link_id and l.name = name collate "C";
  if found then
    return lane;
  elsif (select count(*) from soda.inbound_lane l where l.link_id = link_id) > 1000 then
    raise exception 'a link carries at most 1000 services' using errcode = 'SB001', hint = 'Use another peer for the rest.';
  end if;
  insert into soda.inbound_lane as l (link_id, name) values (link_id, name) returning l.* into lane;
  return lane;
end $$;
