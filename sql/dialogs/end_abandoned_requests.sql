-- A request whose caller gave up still takes effect. Its dialog ends when the late answer arrives.
create or replace function soda.end_abandoned_requests()
returns void language plpgsql as $$
declare
  q soda.queue_head;
  waiting uuid[];
begin
  select * into q from soda.queue_head h where h.name = 'soda/requests';
  waiting := array(
    select m.handle from unnest(q.levels) level, lateral (
      select m.handle from soda.message m
      where m.queue_id = q.id and m.priority = level and m.hold is null and m.id > q.floor_id
      order by m.id limit 1000) m);
  perform soda.settle_strays(h) from unnest(waiting) h
  where (select e.ended from soda.endpoint e where e.handle = h) is not false;
  perform from soda.collect_replies(array(
    select e.handle from soda.endpoint e where e.handle = any(waiting) and e.abandon_at < clock_timestamp()));
  if waiting <> '{}' then
    perform soda.raise_floor(q);
  end if;
end $$;
