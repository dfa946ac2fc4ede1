-- Tells one side that the broker has broken off its dialog.
create or replace function soda.fail_endpoint(handle uuid, code int, description text)
returns void language plpgsql as $$
#variable_conflict use_variable
declare
  e soda.endpoint := soda.lock_endpoint(handle);
begin
  if e.handle is null then
    return;
  elsif e.link_id is not null then
    perform soda.deliver_system(e, code, description);
    return;
  end if;
  perform soda.abandon_transmissions(e, description);
  if e.ended and (not e.far_opened or (soda.far_endpoint(e)).link_id is not null) then
    perform soda.remove_endpoint(e.handle, e.far_handle);
  elsif not e.errored then
    update soda.endpoint x set errored = true, timer_at = null where x.handle = handle;
    if not e.ended then
      perform soda.deliver_system(e, code, description);
    end if;
  end if;
end $$;
