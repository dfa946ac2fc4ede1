-- soda.close_shadow for the transport, which must not wait for a handler. Ending a dialog that has failed
-- or expired deletes its shadow, and such a dialog has nothing more to learn from the far side.
create or replace function soda.try_close_shadow(shadow soda.endpoint, code int, description text)
returns void language plpgsql as $$
declare
  near soda.endpoint := soda.far_endpoint(shadow);
  done text;
begin
  if not near.ended and (near.errored or near.expires_at <= clock_timestamp()) then
    perform from soda.endpoint x where x.handle = shadow.handle for no key update skip locked;
    if not found then
      return;
    end if;
  end if;
  done := soda.close_shadow(shadow, code, description);
end $$;
