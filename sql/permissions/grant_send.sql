create or replace function soda.grant_send(service text, role text)
returns void language sql as $$ select soda.set_permission('send', service, role, true) $$;
