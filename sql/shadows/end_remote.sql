-- soda.end_endpoint where the far side is in another database. That cannot see our row go, so each
-- side always says that it has ended, and removes its rows once it has both said and heard so.
create or replace function soda.end_remote(e soda.endpoint, shadow soda.endpoint, error_code int, description text)
returns void language plpgsql as $$
declare
  state text := soda.endpoint_state(e, shadow);
  done text;
begin
  if shadow.ended or state = 'CO' and error_code is null then
    done := soda.transmit(e, shadow, soda.system_type('EndDialog'), array[null::bytea], null);
  elsif state = 'CO' then
    done := soda.deliver_system(shadow, error_code, description);
  elsif e.expires_at <= clock_timestamp() then
    done := soda.deliver_system(shadow, -8489, 'The dialog has outlived its lifetime.');
  else
    done := soda.deliver_system(shadow, -8462, 'The far endpoint has failed.');
  end if;
  if state = 'CO' then
    update soda.endpoint x set ended = true, ended_with_error = error_code is not null, timer_at = null
    where x.handle = e.handle;
  else
    done := soda.remove_endpoint(e.handle, e.far_handle);
  end if;
end $$;
