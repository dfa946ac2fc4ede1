-- One look at the queues of a host's services, and at those that activate a procedure.
create or replace function soda.survey(service_names text[])
returns table (id int, name text, services text[], ready boolean, procedure_readers int)
language plpgsql security definer as $$
begin
  return query
  select q.id, q.name::text, coalesce(w.services, '{}'), q.disabled_at is null and soda.first_ready_id(h) is not null,
    case when q.activation and q.procedure is not null then coalesce(q.max_readers, 1) end
  from (
    select u.queue_id, array_remove(array_agg(u.service), null) as services from (
      select s.queue_id, s.name::text as service from soda.service s where s.name = any(service_names)
      union all
      select x.id, null from soda.queue x where x.procedure is not null
    ) u group by u.queue_id
  ) w,
  lateral (select * from soda.queue q where q.id = w.queue_id offset 0) q,
  lateral (select h from soda.queue_head h where h.id = w.queue_id offset 0) head;
end $$;
