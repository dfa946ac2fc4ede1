-- Locks the schedules that are due or new, so that each fires on one host. The host reads the
-- pattern, and gives soda.advance_schedule the first time after `after_ms`.
create or replace function soda.due_schedules()
returns table (name text, cron text, time_zone text, after_ms text) language plpgsql security definer as $$
begin
  return query
  select s.name::text, s.cron, s.time_zone,
    (extract(epoch from case when s.due_at is null then s.since else clock_timestamp() end) * 1000)::text
  from soda.schedule s
  where coalesce(s.due_at, '-infinity') <= statement_timestamp() and s.error is null
    and soda.may('receive', soda.schedule_queue(s))
  order by coalesce(s.due_at, '-infinity') limit 100 for update skip locked;
end $$;
