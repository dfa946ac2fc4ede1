-- Whoever may receive from this queue may fire the schedule. Null, for the owner alone, if its service
-- is only in another database.
create or replace function soda.schedule_queue(schedule soda.schedule)
returns text language sql stable as $$
  select soda.queue_name(s.id) from soda.service s where s.name = schedule.service
$$;
