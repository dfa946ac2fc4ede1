create or replace function soda.prune_changes()
returns void language plpgsql as $$
declare
  last soda.change_round := (select r from soda.change_round r);
begin
  -- A crash empties the log, and in a copy its transaction ids mean nothing.
  if last.fingerprint is distinct from soda.fingerprint() then
    delete from soda.change_round;
    delete from soda.change;
    insert into soda.change_round (fingerprint, snapshot) values (soda.fingerprint(), pg_current_snapshot());
  elsif clock_timestamp() not between last.began_at and last.began_at + interval '2 seconds' then
    delete from soda.change c where c.xid < pg_snapshot_xmax(last.snapshot) and pg_visible_in_snapshot(c.xid, last.snapshot);
    delete from soda.late_ring;
    update soda.change_round set round = round + 1, snapshot = pg_current_snapshot(), began_at = clock_timestamp();
  end if;
end $$;
