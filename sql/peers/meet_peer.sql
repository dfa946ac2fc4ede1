-- The link to a database that has sealed an envelope with a peer's credential. Answers go back the way
-- that it came.
create or replace function soda.meet_peer(peer_id uuid, generation int, far_broker uuid, forwarder_id int, far_name text)
returns int language plpgsql security definer as $$
#variable_conflict use_variable
declare
  peer soda.peer := soda.admit_peer(peer_id, generation);
  link soda.link;
begin
  perform soda.check_hold(null);
  select * into link from soda.link l where l.peer_id = peer_id and l.kind = 'peer' and l.far_broker = far_broker;
  if not found then
    perform from soda.peer p where p.id = peer_id for no key update;
    update soda.link l set far_broker = far_broker
    where l.peer_id = peer_id and l.kind = 'peer' and coalesce(l.far_broker, far_broker) = far_broker
    returning l.* into link;
    if link.id is null and (select count(*) from soda.link l where l.peer_id = peer_id) >= 100 then
      raise exception 'the credential is in use by 100 databases'
        using errcode = 'SB060', hint = 'Give each database a peer of its own.';
    end if;
    if link.id is null then
      link.id := soda.add_link('peer', peer.name, peer_id, far_broker);
      -- The caller may remember a link that was dropped here.
      update soda.link l set asks = gen_random_uuid() where l.id = link.id;
    end if;
  end if;
  if (link.forwarder_id, link.far_name) is distinct from (forwarder_id, far_name) then
    update soda.link l set forwarder_id = forwarder_id, far_name = far_name where l.id = link.id;
    perform soda.announce('links');
  end if;
  perform soda.note_contact(link.id);
  return link.id;
end $$;
