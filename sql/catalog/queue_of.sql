create or replace function soda.queue_of(service text)
returns text language plpgsql stable security definer as $$
declare
  queue_id int := (soda.find_service(service)).queue_id;
begin
  return (select q.name from soda.queue q where q.id = queue_id);
end $$;
