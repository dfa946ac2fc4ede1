-- Sends a service's kept posts again, in their first order and each only once. Returns how many.
create or replace function soda.resend(service text, reason text default 'rejected')
returns bigint language plpgsql security definer as $$
#variable_conflict use_variable
declare
  kept soda.discarded_message;
  count bigint := 0;
begin
  perform soda.require_service(service);
  if (reason = any('{rejected,undeliverable,duplicate,invalid}')) is not true then
    raise exception 'no post that can be sent again is kept as %', quote_nullable(reason)
      using errcode = 'SB001', hint = 'Pass rejected, undeliverable, duplicate or invalid, as soda.discarded_messages shows it.';
  end if;
  for kept in
    with gone as (
      delete from soda.discarded_message d
      where d.queue_name is null and d.handle is null and d.service_name = service collate "C" and d.reason = reason collate "C"
      returning d.*)
    select * from gone order by id
  loop
    perform soda.dispatch(service, kept.message_type_name, array[kept.key], array[kept.body], 'u', array[kept.headers]);
    count := count + 1;
  end loop;
  return count;
end $$;
