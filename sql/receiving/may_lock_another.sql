-- Each key held takes a place in the lock table, which the whole server shares. An activated
-- procedure is told that the queue is empty, so that it commits and is started again.
create or replace function soda.may_lock_another()
returns boolean language plpgsql as $$
declare
  held int := nullif(current_setting('soda.keys_held', true), '');
begin
  if held >= 500 and current_setting('soda.activated', true) <> '' then
    return false;
  elsif held >= 5000 then
    -- soda.count_lock counts a key again each time the receiver comes back to it.
    select count(*) into held from pg_locks l
    where l.pid = pg_backend_pid() and l.locktype = 'advisory' and l.classid::bigint >> 16 not in (x'50DA'::int, x'50DB'::int);
    perform set_config('soda.keys_held', held::text, true);
    if held >= 4900 then
      raise exception 'this transaction already holds % keys', held
        using errcode = 'SB044', hint = 'Commit before receiving from more keys.';
    end if;
  end if;
  return true;
end $$;
