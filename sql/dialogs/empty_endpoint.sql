-- Drops what this side of a closing dialog has queued, and lets its group go on without it.
create or replace function soda.empty_endpoint(e soda.endpoint)
returns void language plpgsql as $$
begin
  delete from soda.message m where m.handle = e.handle;
  perform soda.release_group(h.group_id) from soda.group_hold h where h.group_id = e.group_id and h.handle = e.handle;
  delete from soda.retained_message r where r.handle = e.handle;
  perform soda.tidy_at_commit(e.group_id);
end $$;
