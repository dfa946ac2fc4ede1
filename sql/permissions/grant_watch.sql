create or replace function soda.grant_watch(role text)
returns void language sql as $$ select soda.set_permission('watch', '*', role, true) $$;
