-- All null if it has not been opened, or has gone.
create or replace function soda.far_endpoint(e soda.endpoint)
returns soda.endpoint language plpgsql as $$
declare
  far soda.endpoint;
begin
  if e.far_opened then
    select * into far from soda.endpoint x where x.handle = e.far_handle;
  end if;
  return far;
end $$;
