-- For a client that has found a fault of its own, and must keep the transaction from committing.
create or replace function soda.abort(reason text)
returns void language plpgsql as $$
begin
  raise exception '%', reason using errcode = 'SB045', hint = 'Fix the cause, and run the transaction again.';
end $$;
