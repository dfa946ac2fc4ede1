-- Holds off the transport on one link, or with null on all.
create or replace function soda.lock_links(link_id int default null)
returns void language plpgsql as $$
begin
  perform soda.require_read_committed('changing a link'), pg_advisory_xact_lock(soda.lock_key('catalog', 0));
  perform pg_advisory_xact_lock(soda.lock_key('outbound', l.id)), pg_advisory_xact_lock(soda.lock_key('inbound', l.id))
  from soda.link l where l.id = coalesce(link_id, l.id);
end $$;
