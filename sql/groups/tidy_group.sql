-- A group lives while it has an open dialog or a timer. A key's state lives until it is cleared.
create or replace function soda.tidy_group()
returns trigger language plpgsql security definer as $$
declare
  callers text;
begin
  -- A plain commit has no callers, and nothing but a commit follows the SET CONSTRAINTS of soda.end_call.
  get diagnostics callers = pg_context;
  if strpos(callers, e'\n') > 0 and strpos(split_part(callers, e'\n', 3), 'end_call(text[]') = 0
    or current_query() ~* 'constraints'
  then
    if soda.put_off_tidying(new.id, callers) then
      return null;
    end if;
  end if;
  delete from soda.conversation_group g
  where g.id = new.id
    and (g.state is null or g.key is null and not soda.is_key_group(g.id))
    and not exists (select from soda.endpoint e where e.group_id = new.id and not e.ended)
    and not exists (select from soda.group_timer t where t.group_id = new.id);
  if not found then
    update soda.conversation_group g set needs_tidying = false where g.id = new.id;
  end if;
  return null;
end $$;

do $$ begin
  if not exists (select from pg_trigger where tgrelid = 'soda.conversation_group'::regclass) then
    create constraint trigger tidy_group after update on soda.conversation_group
    deferrable initially deferred
    for each row when (new.needs_tidying and not old.needs_tidying)
    execute function soda.tidy_group();
  end if;
end $$;
