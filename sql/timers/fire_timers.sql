-- Fires due timers and lifetimes, releases delayed posts and ends back-offs, by the database's clock.
-- A group that is in a transaction waits for a later call. Returns when to call again, at the latest.
create or replace function soda.fire_timers()
returns interval language plpgsql security definer as $$
declare
  moment timestamptz := clock_timestamp();
  due record;
  e soda.endpoint;
  fired int := 0;
begin
  for due in
    select * from (select 'hold' as kind, h.group_id, null::uuid as handle, null::text as name
      from soda.group_hold h where h.until <= moment order by h.until) d
    union all
    select * from (select 'group', t.group_id, null::uuid, t.name::text
      from soda.group_timer t where t.due_at <= moment order by t.due_at) d
    union all
    select * from (select 'dialog', x.group_id, x.handle, null::text
      from soda.endpoint x where x.timer_at <= moment order by x.timer_at) d
    union all
    select * from (select 'lifetime', x.group_id, x.handle, null::text
      from soda.endpoint x where x.expires_at <= moment and not x.errored order by x.expires_at) d
  loop
    continue when not soda.try_lock_group(due.group_id);
    if due.kind = 'hold' then
      perform soda.release_group(h.group_id)
      from (select * from soda.group_hold h where h.group_id = due.group_id for update skip locked) h
      where h.until <= moment;
    elsif due.kind = 'group' then
      perform soda.fire_group_timer(due.group_id, due.name, moment);
    else
      e := soda.lock_endpoint(due.handle);
      if due.kind = 'dialog' and e.timer_at <= moment then
        update soda.endpoint x set timer_at = null where x.handle = e.handle;
        perform soda.deliver_system(e);
      elsif due.kind = 'lifetime' then
        perform soda.expire_endpoint(e);
      end if;
    end if;
    fired := fired + 1;
    if fired = 500 then
      return '0';
    end if;
  end loop;

  if soda.release_delayed(moment, 1000) = 1000 then
    return '0';
  end if;

  return least(
    (select d.due_at from soda.delayed_post d where d.due_at > moment order by d.due_at limit 1),
    (select s.due_at from soda.schedule s where coalesce(s.due_at, '-infinity') > moment and s.error is null
      order by coalesce(s.due_at, '-infinity') limit 1),
    (select h.until from soda.group_hold h where h.until > moment order by h.until limit 1),
    (select t.due_at from soda.group_timer t where t.due_at > moment order by t.due_at limit 1),
    (select x.timer_at from soda.endpoint x where x.timer_at > moment order by x.timer_at limit 1),
    (select x.expires_at from soda.endpoint x where x.expires_at > moment and not x.errored order by x.expires_at limit 1)
  ) - clock_timestamp();
end $$;
