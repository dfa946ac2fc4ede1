create or replace view soda.peers as
select p.name, p.allow, p.forward_to, p.certificate, p.secret is null as revoked, p.old_secret is not null as rotating, (
  select max(s.contacted_at) from soda.link l join soda.link_status s on s.link_id = l.id
  where l.peer_id = p.id and l.kind = 'peer'
) as contacted_at
from soda.peer p;
