-- A snapshot from before a lock was granted misses what the previous holder wrote.
create or replace function soda.require_read_committed(what text)
returns void language plpgsql as $$
begin
  if current_setting('transaction_isolation') not in ('read committed', 'read uncommitted') then
    raise exception '% is not safe at isolation level %', what, current_setting('transaction_isolation')
      using errcode = 'SB041', hint = 'Use READ COMMITTED: the group lock already keeps its work apart.';
  end if;
end $$;
