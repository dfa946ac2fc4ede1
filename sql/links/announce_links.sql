-- Hosts also look every few seconds.
create or replace function soda.announce_links()
returns void language sql as $$
  select pg_notify('soda', 'links') where current_setting('soda.notify', true) is distinct from 'off'
$$;
