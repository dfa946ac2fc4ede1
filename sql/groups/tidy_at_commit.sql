-- Tidying waits for the commit, so that a handler may end its last dialog and then begin another.
-- Call it also after adding to a group: the write stops a transaction with an older snapshot from
-- removing the group as empty.
create or replace function soda.tidy_at_commit(group_id uuid)
returns void language plpgsql as $$
begin
  update soda.conversation_group g set needs_tidying = true where g.id = group_id and not g.needs_tidying;
end $$;
