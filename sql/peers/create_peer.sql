-- Returns the peer's credential, which is shown only now.
create or replace function soda.create_peer(
  name text, allow text[] default '{}', forward_to text[] default '{}', certificate text default null
) returns text language plpgsql security definer as $$
#variable_conflict use_variable
declare
  peer_id uuid;
begin
  perform soda.check_unused_name('peer', 'soda.peer', name), soda.settle_identity();
  insert into soda.peer as p (name) values (name) returning p.id into peer_id;
  perform soda.alter_peer(name, allow, forward_to, certificate), soda.add_link('peer', name, peer_id, null);
  return soda.rotate_peer(name);
end $$;
