-- Dialogs that took the route go on over its link.
create or replace function soda.drop_route(name text)
returns void language plpgsql security definer as $$
declare
  route soda.route := soda.lock_route(name);
begin
  if not route.paused and exists (select from soda.route r where r.service = route.service and r.partition <> route.partition) then
    raise exception 'route "%" is a partition, whose keys would move to the others at once', name
      using errcode = 'SB003', hint = 'Pause it, wait until its posts have been handled, move its rows, and then drop it.';
  end if;
  delete from soda.route r where r.id = route.id;
  perform soda.reroute(route.service);
end $$;
