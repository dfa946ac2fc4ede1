-- Where the scans of a queue start: see soda.raise_floor. Select one queue, newest first, limit 1.
create or replace view soda.floor as
select f.queue_id, f.raised_at, least(f.floor_id, (
  select r.message_id - 1 from soda.queue_rewind r where r.queue_id = f.queue_id order by r.message_id limit 1
)) as floor_id
from soda.queue_floor f;
