-- A `quick` look leaves has_holds and first_unchecked_id null.
create or replace function soda.open_queue(wanted text, quick boolean default false)
returns soda.queue_head language plpgsql as $$
declare
  q soda.queue_head;
begin
  if current_setting('transaction_isolation') <> 'read committed' then
    perform soda.require_read_committed('receiving');
  end if;
  if not soda.is_owner() then
    perform soda.authorize('receive', wanted);
  end if;
  if quick then
    select h.id, h.name, h.disabled_at, h.retention, h.disable_on_poison, h.max_readers, h.archive, h.rate_period,
      h.raised_at, h.floor_id, h.levels
    into q from soda.queue_head h where h.name = wanted collate "C";
  else
    select * into q from soda.queue_head h where h.name = wanted collate "C";
  end if;
  if not found then
    perform soda.find_queue(wanted);
  elsif q.disabled_at is not null or q.disable_on_poison and soda.rollbacks(q.id) >= 5 then
    perform soda.raise_disabled(wanted);
  end if;
  return q;
end $$;
