-- Takes a service's posts away from its readers.
create or replace function soda.lock_backlog(service_id int)
returns void language plpgsql as $$
#variable_conflict use_variable
declare
  locked bigint;
begin
  -- Repeats, because a reader that the lock waited for may have put its messages back.
  loop
    perform from soda.message m where m.service_id = service_id and m.handle is null for update;
    get diagnostics locked = row_count;
    exit when locked = (select count(*) from soda.message m where m.service_id = service_id and m.handle is null);
  end loop;
  -- What held these groups is leaving, and a host releases them.
  update soda.group_hold h set until = clock_timestamp()
  where h.service_id = service_id and h.handle is null
    and h.message_type_id <> (soda.find_message_type('soda/GroupTimer')).id;
end $$;
