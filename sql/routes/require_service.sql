create or replace function soda.require_service(service text)
returns void language plpgsql as $$
begin
  if not exists (select from soda.service s where s.name = service collate "C")
    and (service is null or soda.routes_for(service, false) is null)
  then
    perform soda.find_service(service);
  end if;
end $$;
