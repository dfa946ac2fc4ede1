create or replace view soda.query_subscriptions with (security_barrier) as
select s.id, s.role, s.query, s.parameters, s.service as service_name, s.message, s.created_at, s.expires_at,
  exists (
    select from soda.watcher w where w.is_host and w.expires_at > clock_timestamp() and soda.may_rerun(s.role, s.personal, w.role)
  ) as watched
from soda.query_subscription s
where soda.is_subscriber(s.role);
