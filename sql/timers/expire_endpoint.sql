create or replace function soda.expire_endpoint(e soda.endpoint)
returns void language plpgsql as $$
begin
  if (select far.ended from soda.endpoint far where far.handle = e.far_handle) then
    -- The far side finished in time, and its last word is already queued here.
    update soda.endpoint x set expires_at = null where x.handle = e.handle;
  else
    perform soda.fail_endpoint(e.handle, -8489, 'The dialog has outlived its lifetime.');
  end if;
end $$;
