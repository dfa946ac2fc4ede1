-- Tells hosts that their 'links' or 'subscriptions' have changed. They also look every few seconds.
create or replace function soda.announce(subject text)
returns void language plpgsql as $$
begin
  perform pg_notify('soda', subject) where current_setting('soda.notify', true) is distinct from 'off';
end $$;
