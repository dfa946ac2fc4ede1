-- soda.choose_link for a dialog that has not reached its target yet. It is asked once: the dialog then
-- stays with that database, so that a lost acknowledgement cannot open it in a second one.
create or replace function soda.dialog_link(e soda.endpoint, target soda.service)
returns int language plpgsql as $$
declare
  own uuid := (select b.id from soda.broker b);
  routes soda.route[];
  partitions int[];
  link_id int;
begin
  if e.wanted_broker is distinct from own then
    routes := soda.routes_for(e.far_service, target.id is not null and e.wanted_broker is null);
  end if;
  if e.wanted_broker <> own then
    routes := array(select r from unnest(routes) r join soda.link l on l.id = r.link_id where l.far_broker = e.wanted_broker);
    if cardinality(routes) = 0 then
      return 0;
    end if;
  end if;
  partitions := soda.partitions_of(routes);
  link_id := soda.choose_link(routes, partitions,
    (select g.key from soda.conversation_group g where g.id = e.group_id and partitions is not null));
  return coalesce(link_id, case when target.id is null then 0 end);
end $$;
