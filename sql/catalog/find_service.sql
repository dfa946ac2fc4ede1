create or replace function soda.find_service(wanted text)
returns soda.service language plpgsql stable as $$
declare
  result soda.service;
begin
  select * into result from soda.service where name = wanted collate "C";
  if not found then
    perform soda.raise_unknown('service', 'soda.service', wanted, 'SB010');
  end if;
  return result;
end $$;
