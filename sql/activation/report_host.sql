-- A host's heartbeat, which tells `soda status` who serves what. Null services sign it off.
create or replace function soda.report_host(id uuid, name text, services text[])
returns void language plpgsql security definer as $$
begin
  if not soda.is_owner() then
    perform soda.authorize_service(s.id) from soda.service s where s.name = any($3);
  end if;
  if services is not null then
    insert into soda.host (id, name, services) values ($1, $2, $3)
    on conflict on constraint host_pkey do update set services = excluded.services, seen_at = clock_timestamp();
  end if;
  delete from soda.host h where h.id = any(array(
    select x.id from soda.host x
    where x.id = $1 and $3 is null or x.seen_at < clock_timestamp() - interval '1 minute'
    for update skip locked));
end $$;
