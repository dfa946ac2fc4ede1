create or replace function soda.check_timeout(timeout interval)
returns void language plpgsql as $$
begin
  if timeout is null or timeout < '0' or timeout > '2147483647 seconds' then
    raise exception 'the timeout is %', timeout using errcode = 'SB001', hint = 'Use 0 to 2147483647 seconds.';
  end if;
end $$;
