-- Posts once if the schedule is due, however many times were missed, and sets its next time.
create or replace function soda.advance_schedule(name text, next_at timestamptz, error text)
returns void language plpgsql security definer as $$
#variable_conflict use_variable
declare
  due soda.schedule;
begin
  select * into due from soda.schedule s where s.name = name for update;
  perform soda.authorize('receive', soda.schedule_queue(due));
  if due.due_at <= clock_timestamp() then
    perform soda.dispatch(due.service, due.message_type, array[due.key], array[due.body], due.hold);
  end if;
  update soda.schedule s set due_at = next_at, error = error where s.name = name;
end $$;
