create or replace function soda.drop_peer(name text)
returns void language plpgsql security definer as $$
declare
  dropped uuid := (soda.find_peer(name)).id;
begin
  perform soda.remove_link(l, 'peer') from soda.link l where l.peer_id = dropped and l.kind = 'peer';
  delete from soda.peer p where p.id = dropped;
end $$;
