-- For a peer that has proved it holds this credential. Its first use of a new one ends the old.
create or replace function soda.admit_peer(peer_id uuid, generation int)
returns soda.peer language plpgsql as $$
#variable_conflict use_variable
declare
  peer soda.peer;
begin
  if (soda.peer_secret(peer_id, generation)).secret is null then
    raise exception 'the credential has been revoked or replaced'
      using errcode = 'SB060', hint = 'Ask the far side for a new one: soda peer rotate.';
  end if;
  select * into peer from soda.peer p where p.id = peer_id;
  if generation = peer.generation and peer.old_secret is not null then
    update soda.peer p set old_secret = null where p.id = peer_id and p.generation = generation;
  end if;
  return peer;
end $$;
