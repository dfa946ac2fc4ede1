-- Ends the far side of a dialog as if it were here: with an Error given a code, and else with an
-- EndDialog. It takes no lock of the near side's.
create or replace function soda.close_shadow(shadow soda.endpoint, code int, description text)
returns void language plpgsql as $$
declare
  near soda.endpoint := soda.far_endpoint(shadow);
  done text;
begin
  if shadow.handle is null then
    return;
  elsif near.ended is not false then
    done := soda.remove_endpoint(shadow.handle, shadow.far_handle);
    return;
  end if;
  update soda.endpoint x set ended = true, ended_with_error = code is not null where x.handle = shadow.handle and not x.ended;
  if not found or near.errored then
    return;
  elsif code is not null then
    done := soda.deliver_system(near, code, description);
  else
    done := soda.deliver(soda.lock_service(near.service_name), soda.system_type('EndDialog'), array[null::bytea], null,
      near.contract_id, null, near.group_id, near.handle, near.priority, soda.count_sent(shadow.handle, 1));
  end if;
end $$;
