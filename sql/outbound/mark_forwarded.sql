create or replace function soda.mark_forwarded(link_id int, lanes text[], numbers bigint[])
returns void language plpgsql security definer as $$
#variable_conflict use_variable
begin
  perform soda.lock_link(link_id, 'outbound');
  update soda.outbound_lane l set forwarded = least(f.number, l.packed)
  from (select u.lane, max(u.number) as number from unnest(lanes, numbers) u (lane, number) group by u.lane) f
  where l.link_id = link_id and l.name = f.lane;
end $$;
