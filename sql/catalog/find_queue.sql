create or replace function soda.find_queue(wanted text)
returns soda.queue language plpgsql stable as $$
declare
  result soda.queue;
begin
  select * into result from soda.queue where name = wanted collate "C";
  if not found then
    perform soda.raise_unknown('queue', 'soda.queue', wanted, 'SB011');
  end if;
  return result;
end $$;
