create or replace function soda.begin_conversation_timer(handle uuid, timeout interval)
returns void language plpgsql security definer as $$
#variable_conflict use_variable
declare
  e soda.endpoint := soda.find_endpoint(handle);
begin
  perform soda.require_open(e, 'set a timer on'), soda.check_timeout(timeout);
  if clock_timestamp() + timeout > e.expires_at then
    raise exception 'a timer of % would outlast dialog %, which expires at %', timeout, handle, e.expires_at
      using errcode = 'SB032', hint = 'Use a shorter timeout, or a longer lifetime.';
  end if;
  update soda.endpoint x set timer_at = clock_timestamp() + timeout where x.handle = handle;
end $$;
