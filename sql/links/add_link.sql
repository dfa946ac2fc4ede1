create or replace function soda.add_link(kind text, name text, peer_id uuid, far_broker uuid)
returns int language plpgsql as $$
#variable_conflict use_variable
declare
  link_id int;
begin
  insert into soda.link as l (kind, name, peer_id, far_broker) values (kind, name, peer_id, far_broker)
  returning l.id into link_id;
  insert into soda.link_status (link_id) values (link_id);
  return link_id;
end $$;
