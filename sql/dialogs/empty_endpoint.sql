-- Drops what this side of a closing dialog has queued, and lets its group go on without it.
create or replace function soda.empty_endpoint(e soda.endpoint)
returns void language plpgsql as $$
declare
  held boolean;
  done text;
begin
  with unread as (delete from soda.message m where m.handle = e.handle),
    retained as (delete from soda.retained_message r where r.handle = e.handle)
  select h.handle = e.handle into held from soda.group_hold h where h.group_id = e.group_id;
  if held then
    perform soda.release_group(e.group_id);
  end if;
  done := soda.tidy_at_commit(e.group_id);
end $$;
