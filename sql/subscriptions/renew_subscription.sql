-- False if it has fired, or never existed.
create or replace function soda.renew_subscription(id bigint, timeout interval default '5 days')
returns boolean language plpgsql security definer as $$
begin
  perform soda.check_timeout(timeout), soda.announce('subscriptions');
  update soda.query_subscription s set expires_at = clock_timestamp() + timeout
  where s.id = renew_subscription.id and soda.is_subscriber(s.role);
  return found;
end $$;
