create or replace function soda.expire_endpoint(e soda.endpoint)
returns void language plpgsql as $$
begin
  -- The far side may be removing an ended endpoint, and no other timer should wait for that.
  perform from soda.endpoint x where x.handle = e.handle for no key update skip locked;
  if not found then
    return;
  end if;
  if (select far.ended from soda.endpoint far where far.handle = e.far_handle) then
    -- The far side finished in time, and its last word is already queued here.
    update soda.endpoint x set expires_at = null where x.handle = e.handle;
  else
    perform soda.fail_endpoint(e.handle, -8489, 'The dialog has outlived its lifetime.');
  end if;
end $$;
