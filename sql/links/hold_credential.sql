-- Stores a credential, and returns its link. A rotated one finds the link that it had, and its marks.
create or replace function soda.hold_credential(kind text, name text, credential text)
returns int language plpgsql as $$
#variable_conflict use_variable
declare
  given record := soda.read_credential(credential);
  link_id int;
begin
  perform soda.settle_identity();
  link_id := coalesce(
    (select l.id from soda.link l where l.peer_id = given.peer_id and l.kind = kind),
    soda.add_link(kind, name, given.peer_id, given.broker_id));
  update soda.link l set generation = given.generation, secret = given.secret where l.id = link_id;
  return link_id;
end $$;
