-- Dialogs that took the route go on over its link.
create or replace function soda.drop_route(name text)
returns void language plpgsql security definer as $$
declare
  route soda.route := soda.lock_route(name);
begin
  delete from soda.route r where r.id = route.id;
  perform soda.reroute(route.service);
end $$;
