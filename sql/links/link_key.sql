-- What to seal a link's envelopes with, and where a forwarder should take them.
create or replace function soda.link_key(link_id int)
returns table (from_holder boolean, peer_id uuid, holder uuid, generation int, secret bytea, far_name text)
language plpgsql stable security definer as $$
#variable_conflict use_column
begin
  return query
  select l.kind <> 'peer', l.peer_id, case when l.kind = 'peer' then l.far_broker else (select b.id from soda.broker b) end,
    coalesce(l.generation, case when p.old_secret is null then p.generation else p.old_generation end),
    coalesce(l.secret, p.old_secret, p.secret), l.far_name
  from soda.link l left join soda.peer p on p.id = l.peer_id and l.kind = 'peer'
  where l.id = $1;
end $$;
