create or replace function soda.find_message_type(wanted text)
returns soda.message_type language plpgsql stable as $$
declare
  result soda.message_type;
begin
  select * into result from soda.message_type where name = wanted collate "C";
  if not found then
    perform soda.raise_unknown('message type', 'soda.message_type', wanted, 'SB013');
  end if;
  return result;
end $$;
