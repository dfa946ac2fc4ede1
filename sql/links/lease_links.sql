-- The links that a host should dial, each with those that go through it. The lease only saves work:
-- two hosts that dial one link do no harm. With `wanted` false, it gives them up.
create or replace function soda.lease_links(host_id uuid, wanted boolean)
returns table (
  id int, kind text, name text, addresses text[], peer_id uuid, generation int, secret bytea, carries int[], mine boolean
) language plpgsql security definer as $$
#variable_conflict use_variable
declare
  moment timestamptz := clock_timestamp();
  needed int[];
begin
  if not soda.is_owner() or not exists (select from soda.link l where l.address is not null) then
    return;
  end if;
  needed := array(
    select l.id from soda.link l
    where wanted and l.address is not null and (soda.link_hold(l.id)).reason is null and soda.is_in_use(l));
  update soda.link_status s
  set host_id = case when s.link_id = any(needed) then host_id end,
    leased_until = case when s.link_id = any(needed) then moment + interval '4 seconds' end
  where s.link_id = any(array(
    select x.link_id from soda.link_status x
    where case
      when x.link_id <> all(needed) then x.host_id = host_id
      when x.host_id = host_id then x.leased_until < moment + interval '2.5 seconds'
      else coalesce(x.leased_until < moment, true)
    end
    for no key update skip locked));

  return query
  select l.id, l.kind, l.name::text, array_remove(array[l.address, l.mirror_address], null), l.peer_id, l.generation, l.secret,
    array(select c.id from soda.link c where c.forwarder_id = l.id and (soda.link_hold(c.id)).reason is null order by c.id),
    s.host_id is not distinct from host_id
  from soda.link l join soda.link_status s on s.link_id = l.id
  where l.id = any(needed);
end $$;
