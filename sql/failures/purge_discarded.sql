create or replace function soda.purge_discarded(older_than interval default '0')
returns bigint language plpgsql security definer as $$
declare
  purged bigint;
begin
  delete from soda.discarded_message d where d.discarded_at <= clock_timestamp() - older_than;
  get diagnostics purged = row_count;
  return purged;
end $$;
