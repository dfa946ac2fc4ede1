create or replace function soda.remove_link(link soda.link, kind text)
returns void language plpgsql as $$
begin
  perform soda.lock_links(link.id);
  perform soda.refuse_in_use(kind, link.name, 'route', (
    select min(r.name) from soda.route r join soda.link l on l.id = r.link_id where link.id in (l.id, l.forwarder_id)));
  perform soda.clear_link(link.id, -8462, format('The %s "%s" was dropped.', kind, link.name));
  update soda.link l set forwarder_id = null, far_name = null where l.forwarder_id = link.id;
  delete from soda.link l where l.id = link.id;
  perform soda.announce('links');
end $$;
