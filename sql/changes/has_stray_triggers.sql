-- Whether watchers have left triggers behind, and none is there to remove them.
create or replace function soda.has_stray_triggers()
returns boolean language plpgsql stable security definer as $$
begin
  return exists (select from pg_proc p where p.proname > 'watch_' and p.proname < 'watch_:' and p.pronamespace = 'soda'::regnamespace)
    and not exists (select from soda.watcher w where w.expires_at > clock_timestamp());
end $$;
