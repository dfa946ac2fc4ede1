-- A timer's row stays until its message is received, and keeps the group and its state alive.
create or replace function soda.spend_group_timer(group_id uuid, body bytea)
returns void language plpgsql as $$
#variable_conflict use_variable
begin
  delete from soda.group_timer t where t.group_id = group_id and t.name = convert_from(body, 'UTF8');
  perform soda.tidy_at_commit(group_id);
end $$;
