create or replace view soda.queues as
select
  q.id as queue_id, q.name,
  q.disabled_at is null and case when q.disable_on_poison then soda.rollbacks(q.id) < 5 else true end as enabled,
  q.retention, q.disable_on_poison, q.activation, q.procedure, q.max_readers, q.built_in,
  q.execute_as, q.rate_limit, q.rate_period, q.archive
from soda.queue q;
