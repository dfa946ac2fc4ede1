-- What this database keeps for others, as a forwarder.
create or replace view soda.forwarded_envelopes as
select s.name as from_peer, r.name as to_peer, f.stored_at, octet_length(f.bytes) as bytes, f.topic is null as has_messages
from soda.forwarded_envelope f join soda.peer s on s.id = f.sender join soda.peer r on r.id = f.recipient;
