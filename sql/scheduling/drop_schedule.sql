create or replace function soda.drop_schedule(name text)
returns void language plpgsql security definer as $$
declare
  service text;
begin
  delete from soda.schedule s where s.name = drop_schedule.name collate "C" returning s.service into service;
  if not found then
    perform soda.raise_unknown('schedule', 'soda.schedule', name);
  end if;
  perform soda.authorize('send', service);
end $$;
