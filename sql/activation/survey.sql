-- One look at the queues of a host's services, and at those that activate a procedure. `wait_ms` is
-- how soon a rate limit will let more through.
create or replace function soda.survey(service_names text[])
returns table (id int, name text, services text[], ready boolean, procedure_readers int, wait_ms int)
language plpgsql security definer as $$
begin
  if not soda.is_owner() then
    perform soda.authorize_service(s.id) from soda.service s where s.name = any(service_names);
  end if;
  return query
  select q.id, q.name::text, coalesce(w.services, '{}'), q.disabled_at is null and soda.first_ready_id(h) is not null,
    case when q.activation and q.procedure is not null then coalesce(q.max_readers, 1) end,
    case when q.rate_limit is not null then (
      select least(ceil(extract(epoch from t.free_at - clock_timestamp()) * 1000), 2000000000)::int from soda.rate_token t
      where t.queue_id = q.id and t.free_at > statement_timestamp() order by t.free_at limit 1)
    end
  from (
    select u.queue_id, array_remove(array_agg(u.service), null) as services from (
      select s.queue_id, s.name::text as service from soda.service s where s.name = any(service_names)
      union all
      select x.id, null from soda.queue x where x.procedure is not null and (x.id = any((select soda.visible_queues())::int[])) is not false
    ) u group by u.queue_id
  ) w,
  lateral (select * from soda.queue q where q.id = w.queue_id offset 0) q,
  lateral (select h from soda.queue_head h where h.id = w.queue_id offset 0) head;
end $$;
