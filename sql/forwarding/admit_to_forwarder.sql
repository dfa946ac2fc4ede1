-- soda.admit_peer for one that only leaves or collects envelopes here.
create or replace function soda.admit_to_forwarder(peer_id uuid, generation int)
returns soda.peer language plpgsql as $$
#variable_conflict use_variable
declare
  peer soda.peer := soda.admit_peer(peer_id, generation);
begin
  perform soda.check_hold(null), soda.commit_durably();
  perform soda.note_contact(min(l.id)) from soda.link l where l.peer_id = peer_id and l.kind = 'peer';
  return peer;
end $$;
