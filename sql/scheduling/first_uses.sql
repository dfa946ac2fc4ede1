-- For each idempotency key, whether this is its first use for the service. A null key always is.
-- A use that another transaction has not committed yet is waited for.
create or replace function soda.first_uses(service text, idempotency_keys text[], remember interval default null)
returns boolean[] language plpgsql security definer as $$
declare
  -- By name, so that the keys hold when the service moves.
  prefix text := length(service) || ':' || service;
  result boolean[];
begin
  perform soda.require_service(service), soda.authorize('send', service), soda.check_timeout(coalesce(remember, '0'));
  with wanted as (
    select u.n, soda.key_group(0, prefix || u.key) as id, min(u.n) over (partition by u.key) as first_n
    from unnest(idempotency_keys) with ordinality u (key, n)
  ), used as (
    -- In key order, so that two batches cannot deadlock.
    insert into soda.idempotency_key as k
    select w.id, clock_timestamp() + coalesce(remember, '7 days') from wanted w
    where w.id is not null and w.n = w.first_n order by w.id
    on conflict (id) do update set expires_at = excluded.expires_at where k.expires_at <= clock_timestamp()
    returning k.id
  )
  select array_agg(w.id is null or w.n = w.first_n and w.id in (select id from used) order by w.n) into result
  from wanted w;
  return result;
end $$;
