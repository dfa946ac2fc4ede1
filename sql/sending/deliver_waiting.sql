-- Opens the dialogs that were waiting for a service of this queue to exist.
create or replace function soda.deliver_waiting(queue_id int)
returns boolean language plpgsql as $$
#variable_conflict use_variable
begin
  return coalesce((
    select bool_or(soda.open_waiting(s.name)) from soda.service s
    where s.queue_id = queue_id and (select true from soda.transmission t where t.to_service = s.name limit 1)), false);
end $$;
