-- A host reports every five seconds.
create or replace view soda.hosts as
select h.id, h.name, h.services, h.started_at, h.seen_at
from soda.host h
where h.seen_at > clock_timestamp() - interval '15 seconds';
