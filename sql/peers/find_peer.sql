create or replace function soda.find_peer(wanted text)
returns soda.peer language plpgsql stable as $$
declare
  result soda.peer;
begin
  select * into result from soda.peer where name = wanted collate "C";
  if not found then
    perform soda.raise_unknown('peer', 'soda.peer', wanted);
  end if;
  return result;
end $$;
