create or replace function soda.find_forwarder(wanted text)
returns soda.link language plpgsql stable as $$
declare
  result soda.link;
begin
  select * into result from soda.link where kind = 'forwarder' and name = wanted collate "C";
  if not found then
    perform soda.raise_unknown('forwarder', 'soda.forwarders', wanted);
  end if;
  return result;
end $$;
