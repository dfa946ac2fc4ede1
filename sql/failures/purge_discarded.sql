-- `to_service` selects the messages for that service that never reached a queue here.
create or replace function soda.purge_discarded(
  older_than interval default '0', queue text default null, to_service text default null, reason text default null
) returns bigint language plpgsql security definer as $$
#variable_conflict use_variable
declare
  purged bigint;
begin
  if reason <> all('{discarded,invalid,rejected,duplicate,undeliverable}') then
    raise exception 'no message is kept as %', quote_literal(reason)
      using errcode = 'SB001', hint = 'Pass discarded, invalid, rejected, duplicate or undeliverable.';
  end if;
  delete from soda.discarded_message d where d.discarded_at <= clock_timestamp() - older_than
    and (queue is null or d.queue_name = queue collate "C")
    and (to_service is null or d.queue_name is null and d.service_name = to_service collate "C")
    and (reason is null or d.reason = reason collate "C");
  get diagnostics purged = row_count;
  return purged;
end $$;
