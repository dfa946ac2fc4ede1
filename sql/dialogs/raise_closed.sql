create or replace function soda.raise_closed(e soda.endpoint, state text, verb text)
returns void language plpgsql as $$
begin
  raise exception 'cannot % dialog % with "%": % (state %)', verb, e.handle, e.far_service,
    case state
      when 'DI' then 'the far side has ended it'
      when 'ER' then 'it has failed or expired'
      else 'this side has ended it'
    end, state
    using errcode = 'SB030', hint = case
      when e.ended then 'Begin a new dialog.'
      else 'Receive what is left, end this side, and begin a new dialog.'
    end;
end $$;
