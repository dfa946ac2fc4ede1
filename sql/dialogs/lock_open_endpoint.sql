-- soda.find_endpoint for a dialog that must still be open in both directions.
create or replace function soda.lock_open_endpoint(wanted uuid, verb text)
returns soda.endpoint language plpgsql as $$
declare
  e soda.endpoint := soda.find_endpoint(wanted);
  far soda.endpoint;
  state text;
begin
  if e.far_opened then
    select * into far from soda.endpoint x where x.handle = e.far_handle;
  end if;
  state := soda.endpoint_state(e, far);
  if state not in ('SO', 'CO') then
    perform soda.raise_closed(e, state, verb);
  end if;
  return e;
end $$;
