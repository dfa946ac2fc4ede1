create or replace function soda.purge_discarded(older_than interval default '0', queue text default null)
returns bigint language plpgsql security definer as $$
declare
  purged bigint;
begin
  delete from soda.discarded_message d where d.discarded_at <= clock_timestamp() - older_than
    and (queue is null or d.queue_name = queue collate "C");
  get diagnostics purged = row_count;
  return purged;
end $$;
