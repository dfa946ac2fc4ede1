-- Lets through each message whose problem is null, and rejects the others. One that is being
-- moved or deleted is left for the next pass, so that other checks do not wait.
create or replace function soda.record_checks(queue_ids int[], ids bigint[], problems text[])
returns void language plpgsql security definer as $$
declare
  bad record;
begin
  perform soda.authorize('receive', q.name) from soda.queue q where q.id = any(queue_ids);
  for bad in select * from unnest(queue_ids, ids, problems) c (queue_id, id, problem) where c.problem is not null loop
    perform soda.reject(bad.queue_id, bad.id, bad.problem);
  end loop;
  update soda.message m set hold = null
  where m.ctid = any(array(
    select (
      select x.ctid from soda.message x where x.queue_id = c.queue_id and x.id >= c.id and x.id <= c.id and x.hold = 'u'
      order by x.queue_id, x.id for update skip locked)
    from unnest(queue_ids, ids, problems) c (queue_id, id, problem) where c.problem is null));
  perform soda.ring_doorbell(q.id) from (select distinct unnest(queue_ids) as id) q;
end $$;
