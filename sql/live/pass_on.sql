-- Gives each post to one of the processes that run its service, the same one for a key. With none, the posts are lost.
create or replace function soda.pass_on(
  service soda.service, sent_type soda.message_type, hold "char", keys text[], bodies bytea[], headers jsonb[]
) returns void language plpgsql as $$
#variable_conflict use_variable
declare
  listeners soda.follower[] := array(
    select f from soda.follower f
    where f.service = service.name and f.seen_at > clock_timestamp() - interval '15 seconds'
      and (f.role is null or exists (
        select from soda.permission p
        where p.verb = 'receive' and p.object = soda.queue_name(service.id) collate "C"
          and pg_has_role(f.role::oid, p.grantee::oid, 'usage')))
    -- Not by the column itself, which would call for a scan of every follower by the primary key.
    order by uuid_send(f.channel));
  share record;
  listener soda.follower;
  done text;
begin
  -- A slice counts from 1, as the headers do, wherever the caller's array began.
  keys := keys[:];
  bodies := bodies[:];
  for share in
    select 1 + (coalesce(hashtext(keys[p] collate "C"), (random() * 1e9)::int) & 2147483647) % cardinality(listeners) as listener,
      array_agg(p order by p) as places
    from generate_subscripts(bodies, 1) p where cardinality(listeners) > 0 group by 1
  loop
    listener := listeners[share.listener];
    done := soda.notify_followers(listener.channel, share.places, array_fill(listener.number, array[cardinality(share.places)]),
      sent_type, hold, keys, bodies, headers);
  end loop;
end $$;
