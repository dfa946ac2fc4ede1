create or replace function soda.drop_schedule(name text)
returns void language plpgsql security definer as $$
declare
  service_id int;
begin
  delete from soda.schedule s where s.name = drop_schedule.name collate "C" returning s.service_id into service_id;
  if not found then
    perform soda.raise_unknown('schedule', 'soda.schedule', name);
  end if;
  perform soda.authorize('send', s.name) from soda.service s where s.id = service_id;
end $$;
