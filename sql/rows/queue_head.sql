-- What a receiver needs to know about a queue, in one statement.
create or replace view soda.queue_head as
select
  q.id, q.name, q.disabled_at, q.retention, q.disable_on_poison, q.max_readers, q.archive, q.rate_period,
  f.raised_at, f.floor_id, q.levels,
  (select true from soda.group_hold h where h.queue_id = q.id order by h.slot limit 1) is not null as has_holds,
  (
    select m.id from soda.message m
    where m.queue_id = q.id and m.hold = 'u' and m.id > f.floor_id
    order by m.id limit 1
  ) as first_unchecked_id
from soda.queue q,
lateral (select * from soda.floor f where f.queue_id = q.id order by f.raised_at desc limit 1) f;
