create or replace function soda.partitions_of(routes soda.route[])
returns int[] language plpgsql immutable as $$
begin
  if (routes[1]).partition is null then
    return null;
  end if;
  return array(select r.partition from unnest(routes) r);
end $$;
