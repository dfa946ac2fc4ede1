create or replace view soda.forwarders as
select l.name, l.address, l.mirror_address, l.id as link_id from soda.link l where l.kind = 'forwarder';
