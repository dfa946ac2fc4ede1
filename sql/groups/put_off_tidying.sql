-- SET CONSTRAINTS runs soda.tidy_group early, when a timer may yet be set or put back. True if now is not the time.
--
-- PostgreSQL does not say why a trigger runs, so this asks for it again: only while it is immediate does that call come
-- at once, inside this one. It is then deferred again, which hides that the other groups of this round are early too.
-- They are all that come before the first group's next call.
create or replace function soda.put_off_tidying(group_id uuid, callers text)
returns boolean language plpgsql as $$
declare
  first_put_off text := coalesce(current_setting('soda.first_put_off', true), '');
begin
  if first_put_off = group_id::text then
    first_put_off := set_config('soda.first_put_off', '', true);
  end if;
  update soda.conversation_group g set needs_tidying = false where g.id = group_id and g.needs_tidying;
  if not found or strpos(callers, 'put_off_tidying(') > 0 then
    return true;
  end if;
  if first_put_off = '' then
    perform soda.tidy_at_commit(group_id);
    if (select g.needs_tidying from soda.conversation_group g where g.id = group_id) then
      return false;
    end if;
    set constraints soda.tidy_group deferred;
    perform set_config('soda.first_put_off', group_id::text, true);
  end if;
  perform soda.tidy_at_commit(group_id);
  return true;
end $$;
