create or replace function soda.revoke_send(service text, role text)
returns void language sql as $$ select soda.set_permission('send', service, role, false) $$;
