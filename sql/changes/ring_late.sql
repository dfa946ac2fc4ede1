-- PostgreSQL cannot prepare a transaction that has notified. Watchers also poll.
create or replace function soda.ring_late()
returns trigger language plpgsql security definer as $$
declare
  rung boolean;
begin
  if current_query() !~* 'prepare\s+transaction|set\s+constraints' then
    rung := soda.ring_doorbell(2147483647);
  end if;
  return null;
end $$;

do $$ begin
  if not exists (select from pg_trigger where tgrelid = 'soda.late_ring'::regclass) then
    create constraint trigger ring_late after insert on soda.late_ring
    deferrable initially deferred for each row execute function soda.ring_late();
  end if;
end $$;
