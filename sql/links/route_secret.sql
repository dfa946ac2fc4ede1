-- The link and secret for an envelope that the giver of one of our credentials has sent to us.
-- The secret is null if the credential has been rotated since.
create or replace function soda.route_secret(peer_id uuid, generation int, holder uuid)
returns table (link_id int, secret bytea) language plpgsql stable security definer as $$
#variable_conflict use_column
begin
  return query
  select l.id, case when l.generation = $2 then l.secret end from soda.link l
  where l.peer_id = $1 and l.kind = 'route' and l.generation >= $2 and $3 = (select b.id from soda.broker b);
end $$;
