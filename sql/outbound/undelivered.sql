-- For a flush that began at `since`. Dialogs get new ids as they open, so it first waits for those, and
-- only then fixes `last_id`, which the caller passes back. `forwarded` counts a forwarder as delivery.
create or replace function soda.undelivered(
  inout since timestamptz, inout last_id bigint, forwarded boolean, out waits boolean, out rejected bigint
) language plpgsql security definer as $$
#variable_conflict use_variable
begin
  since := coalesce(since, clock_timestamp());
  waits := last_id is null and exists (select from soda.transmission t where t.enqueued_at <= since);
  if waits then
    return;
  end if;
  last_id := coalesce(last_id, pg_sequence_last_value('soda.message_id'), 0);
  waits := exists (
    select from (select id from soda.link union all select 0) k, soda.lanes_with_messages(k.id) w (name)
    where (select o.id from soda.outgoing o where o.link_id = k.id and o.service = w.name order by o.id limit 1) <= last_id
    union all
    select from soda.link k join soda.outbound_lane l on l.link_id = k.id
    where exists (
      select from soda.parcel p
      where p.link_id = l.link_id and p.lane = l.name and p.first_id <= last_id
        and p.number > case when forwarded then soda.handed_over(k, l) else l.acknowledged end));
  if not waits then
    rejected := (select count(*) from soda.discarded_message d where d.reason = 'rejected');
  end if;
end $$;
