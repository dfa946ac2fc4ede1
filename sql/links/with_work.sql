-- Of these links, those with something to send, and of these peers, those with envelopes to collect.
create or replace function soda.with_work(link_ids int[], peer_ids uuid[])
returns setof text language plpgsql security definer as $$
begin
  return query
  select k.id::text from soda.link k
  where k.id = any(link_ids) and (
    exists (select from soda.outbound_lane l where l.link_id = k.id and not l.waits and l.packed > soda.handed_over(k, l))
    or exists (select from soda.lanes_to_pack(k.id)))
  union all
  select p::text from unnest(peer_ids) p
  where (select true from soda.forwarded_envelope f where f.recipient = p order by f.id limit 1);
end $$;
