create or replace function soda.queue_name(service_id int)
returns text language plpgsql stable security definer as $$
begin
  return (select q.name from soda.queue q where q.id = (select s.queue_id from soda.service s where s.id = service_id));
end $$;
