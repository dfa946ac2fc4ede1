create or replace function soda.try_lock_group_row(group_id uuid)
returns boolean language plpgsql as $$
begin
  perform from soda.conversation_group g where g.id = group_id for no key update skip locked;
  if found then
    return true;
  end if;
  -- A send that raced with an end or a move can name a group that is gone. Someone must clear it up.
  if exists (select from soda.conversation_group g where g.id = group_id) then
    return false;
  end if;
  return soda.try_lock_stray(group_id);
end $$;
