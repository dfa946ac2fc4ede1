-- Posts once if the schedule is due, however many times were missed, and sets its next time.
create or replace function soda.advance_schedule(name text, next_at timestamptz, error text)
returns void language plpgsql security definer as $$
#variable_conflict use_variable
declare
  due soda.schedule;
begin
  select * into due from soda.schedule s where s.name = name for update;
  perform soda.authorize_service(due.service_id);
  if due.due_at <= clock_timestamp() then
    perform soda.deliver_stored(due.service_id, due.contract_id, due.message_type_id, due.hold, due.key, due.body);
  end if;
  update soda.schedule s set due_at = next_at, error = error where s.name = name;
end $$;
