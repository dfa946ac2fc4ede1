create or replace function soda.revoke_receive(queue text, role text)
returns void language sql as $$ select soda.set_permission('receive', queue, role, false) $$;
