create or replace function soda.lock_route(wanted text)
returns soda.route language plpgsql as $$
declare
  result soda.route;
begin
  perform pg_advisory_xact_lock(soda.lock_key('catalog', 0));
  select * into result from soda.route where name = wanted collate "C";
  if not found then
    perform soda.raise_unknown('route', 'soda.route', wanted);
  end if;
  perform soda.exclude_senders(coalesce(result.service, ''));
  return result;
end $$;
