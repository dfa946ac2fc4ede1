-- Sends no message. False if it has fired, or never existed.
create or replace function soda.cancel_subscription(id bigint)
returns boolean language plpgsql security definer as $$
begin
  perform soda.announce('subscriptions');
  delete from soda.query_subscription s where s.id = cancel_subscription.id and soda.is_subscriber(s.role);
  return found;
end $$;
