-- Files a dialog's messages under its group, which the caller has locked.
create or replace function soda.refile(handle uuid, group_id uuid)
returns void language plpgsql as $$
#variable_conflict use_variable
begin
  with refiled as (
    update soda.message m set group_id = group_id, hold = nullif(m.hold, 's')
    where m.handle = handle and m.group_id <> group_id
    returning m.queue_id, m.id
  )
  insert into soda.queue_rewind select r.queue_id, min(r.id) from refiled r group by r.queue_id;
end $$;
