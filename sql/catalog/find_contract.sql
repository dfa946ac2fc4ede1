create or replace function soda.find_contract(wanted text)
returns soda.contract language plpgsql stable as $$
declare
  result soda.contract;
begin
  select * into result from soda.contract where name = wanted collate "C";
  if not found then
    perform soda.raise_unknown('contract', 'soda.contract', wanted, 'SB012');
  end if;
  return result;
end $$;
