-- Where a message goes: a link, null for this database, or 0 if it must wait. A key always goes the
-- same way, and the rest are spread.
create or replace function soda.choose_link(routes soda.route[], partitions int[], key text)
returns int language plpgsql as $$
declare
  chosen soda.route := routes[case
    when key is null then 1 + floor(random() * cardinality(routes))::int
    when partitions is null then 1
    else array_position(partitions, soda.partition_of(key, partitions))
  end];
begin
  return case when chosen.paused then 0 when chosen.address <> 'LOCAL' then coalesce(chosen.link_id, 0) end;
end $$;
