-- Ends a locked endpoint. Its row stays only while the far side has yet to end.
create or replace function soda.end_endpoint(e soda.endpoint, error_code int, description text)
returns void language plpgsql as $$
declare
  far soda.endpoint := soda.far_endpoint(e);
  done text;
begin
  if far.link_id is not null then
    done := soda.end_remote(e, far, error_code, description);
  elsif soda.endpoint_state(e, far) <> 'CO' or far.handle is null and (e.far_opened or error_code is not null) then
    if not e.far_opened then
      perform soda.abandon_transmissions(e, 'The dialog ended before its target service existed.');
    end if;
    done := soda.remove_endpoint(e.handle, e.far_handle);
  else
    update soda.endpoint x set ended = true, ended_with_error = error_code is not null, timer_at = null
    where x.handle = e.handle;
    if error_code is null then
      done := soda.transmit(e, far, soda.system_type('EndDialog'), array[null::bytea], null);
    else
      perform soda.deliver_system(far, error_code, description);
    end if;
  end if;
  -- Last, so that it also clears an Error that the transmission raised.
  done := soda.empty_endpoint(e);
end $$;
