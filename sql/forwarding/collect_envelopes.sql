-- Removes the envelopes that a peer is done with, and returns about `budget` bytes of its next.
create or replace function soda.collect_envelopes(peer_id uuid, generation int, done bigint[], budget int)
returns table (id bigint, sender text, bytes bytea) language plpgsql security definer as $$
#variable_conflict use_variable
begin
  perform soda.admit_to_forwarder(peer_id, generation);
  -- A range in id order, which only the primary key can give.
  delete from soda.forwarded_envelope f where f.ctid = any(array(
    select (select x.ctid from soda.forwarded_envelope x where x.recipient = peer_id and x.id between d and d order by x.id limit 1)
    from unnest(done) d));
  for id, sender, bytes in
    select f.id, (select p.name from soda.peer p where p.id = f.sender), f.bytes
    from soda.forwarded_envelope f where f.recipient = peer_id order by f.id limit 1000
  loop
    return next;
    budget := budget - octet_length(bytes) - 1024;
    exit when budget <= 0;
  end loop;
end $$;
