-- Begins the work of one direction, 'outbound' or 'inbound'. Who needs both takes them in that order.
create or replace function soda.lock_link(link_id int, direction text)
returns soda.link language plpgsql as $$
begin
  perform soda.commit_durably();
  -- A link that is stuck must not use up the connections of the others.
  perform set_config('lock_timeout', '5s', true);
  perform pg_advisory_xact_lock(soda.lock_key(direction, link_id));
  perform soda.check_hold(link_id);
  return (select l from soda.link l where l.id = link_id);
end $$;
