-- Stores the version that follows the one the caller has opened for a patch, and tells its observers.
create or replace function soda.patch_payload(
  ticket text, version int, bytes bytea, extents jsonb, outline text, first_filter int, filters bytea, old_filters int[], changes text
) returns void language plpgsql security definer as $$
#variable_conflict use_variable
declare
  held bytea := soda.hold_payload(ticket);
  observed boolean;
begin
  update soda.payload p
  set version = version, extents = extents, outline = outline,
    size = (select sum((e ->> 1)::bigint) from jsonb_array_elements(extents) e)
  where p.body = held and p.version = version - 1 and not p.checked_in
  returning p.observed into observed;
  if not found then
    raise exception 'the payload is not at version %', version - 1 using errcode = 'SB152', hint = 'Read it again, and repeat the patch.';
  end if;
  perform soda.add_chunks(held, bytes), soda.add_filters(held, first_filter, filters);
  delete from soda.payload_filter f where f.ctid = any(array(
    select (select x.ctid from soda.payload_filter x where x.body = held and x.id = old_id) from unnest(old_filters) old_id));
  insert into soda.payload_patch values (held, version, changes);
  -- With no ticket in it, so that it neither holds the payload nor takes a copy across a route.
  perform soda.dispatch(s.service, s.message_type, array[s.key],
    array[convert_to(format('{"version":%s,"changes":%s}', version, changes), 'UTF8')], 'u')
  from soda.payload_subscriber s where s.body = held;
  if observed then
    perform soda.announce('payloads');
  end if;
end $$;
