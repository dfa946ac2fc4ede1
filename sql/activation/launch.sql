-- Readies the session for one run of a queue's procedure, if there is work and a free slot, and
-- returns the statement to run. soda.land undoes it. Runs as the caller, as it must to set the role.
create or replace function soda.launch(queue_id int, singly boolean)
returns table (statement text, slot int, message_id bigint) language plpgsql as $$
declare
  role name;
begin
  select * into statement, slot, message_id, role from soda.reserve_launch(queue_id, singly);
  if found then
    perform set_config('soda.host_role', current_setting('role'), false);
    perform set_config('role', role, false) where role is not null;
    return next;
  end if;
end $$;
