-- Parcels that do not follow the mark were read before news of a loss set it back, and must not undo that.
create or replace function soda.mark_forwarded(link_id int, lanes text[], numbers bigint[])
returns void language plpgsql security definer as $$
#variable_conflict use_variable
begin
  perform soda.lock_link(link_id, 'outbound');
  update soda.outbound_lane l set forwarded = greatest(l.forwarded, least(f.last, l.packed))
  from (select u.lane, min(u.number) as first, max(u.number) as last from unnest(lanes, numbers) u (lane, number) group by u.lane) f
  where l.link_id = link_id and l.name = f.lane and f.first <= greatest(l.forwarded, l.acknowledged) + 1;
end $$;
