-- For a flush that began at `since`. Dialogs get new ids as they open, so it first waits for those, and
-- only then fixes `last_id`, which the caller passes back. `forwarded` counts a forwarder as delivery.
-- Returns a service that something still waits for, if there is one.
create or replace function soda.undelivered(
  inout since timestamptz, inout last_id bigint, forwarded boolean, out service text, out rejected bigint
) language plpgsql security definer as $$
#variable_conflict use_variable
begin
  if since is null then
    since := clock_timestamp();
    -- For the ends that soda.add_outgoing left to the next poll.
    perform soda.ring_doorbell(0);
  end if;
  if last_id is null then
    service := (select t.to_service from soda.transmission t where t.enqueued_at <= since limit 1);
    if service is not null then
      return;
    end if;
    last_id := coalesce(pg_sequence_last_value('soda.message_id'), 0);
  end if;
  -- One statement, so that a message that is being packed or rerouted is seen in one place or the other.
  with bound as (select greatest(last_id, b.rerouted_id) as id from soda.broker b)
  select w.name into service from (select id from soda.link union all select 0) k, soda.lanes_with_messages(k.id) w (name)
  where (select o.id from soda.outgoing o where o.link_id = k.id and o.service = w.name order by o.id limit 1) <= (select id from bound)
  union all
  select l.name::text from soda.link k join soda.outbound_lane l on l.link_id = k.id
  where l.name <> '' and exists (
    select from soda.parcel p
    where p.link_id = l.link_id and p.lane = l.name and p.first_id <= (select id from bound)
      and p.number > case when forwarded then soda.handed_over(k, l) else l.acknowledged end)
  limit 1;
  if service is null then
    rejected := (select count(*) from soda.discarded_message d where d.reason = 'rejected');
  end if;
end $$;
