-- Creates or replaces a schedule. Its next time stands if the pattern and the time zone are the same.
create or replace function soda.set_schedule(
  name text, cron text, service text, key text, message_type text, body bytea,
  time_zone text default 'UTC', fingerprint text default null
) returns void language plpgsql security definer as $$
#variable_conflict use_variable
declare
  checked record := soda.check_posts(service, array[key], message_type, fingerprint);
  old soda.schedule;
begin
  perform soda.check_name('schedule', name), soda.check_name('cron pattern', cron), soda.check_name('time zone', time_zone);
  perform pg_advisory_xact_lock(soda.lock_key('catalog', 0));
  delete from soda.schedule s where s.name = name collate "C" returning s.* into old;
  perform soda.authorize('send', old.service) where old.service is not null;
  insert into soda.schedule (name, cron, time_zone, due_at, since, service, message_type, hold, key, body)
  values (name, cron, time_zone, case when (old.cron, old.time_zone) = (cron, time_zone) then old.due_at end,
    case when (old.cron, old.time_zone) = (cron, time_zone) then old.since else clock_timestamp() end,
    service, message_type, checked.hold, key, (soda.check_bodies(checked.sent_type, array[body], fingerprint))[1]);
end $$;

create or replace function soda.set_schedule(
  name text, cron text, service text, key text, message_type text, body text default null, time_zone text default 'UTC'
) returns void language sql as $$
  select soda.set_schedule(name, cron, service, key, message_type, convert_to(body, 'UTF8'), time_zone)
$$;

create or replace function soda.set_schedule(
  name text, cron text, service text, key text, message_type text, body json, time_zone text default 'UTC'
) returns void language sql as $$ select soda.set_schedule(name, cron, service, key, message_type, body::text, time_zone) $$;

create or replace function soda.set_schedule(
  name text, cron text, service text, key text, message_type text, body jsonb, time_zone text default 'UTC'
) returns void language sql as $$ select soda.set_schedule(name, cron, service, key, message_type, body::text, time_zone) $$;
