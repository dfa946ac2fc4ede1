-- Raises unless the dialog is still open in both directions. Returns the far endpoint.
create or replace function soda.require_open(e soda.endpoint, verb text)
returns soda.endpoint language plpgsql as $$
declare
  far soda.endpoint := soda.far_endpoint(e);
  state text := soda.endpoint_state(e, far);
begin
  if state not in ('SO', 'CO') then
    perform soda.raise_closed(e, state, verb);
  end if;
  return far;
end $$;
