create or replace function soda.open_queue(wanted text)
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
  select * into q from soda.queue_head h where h.name = wanted collate "C";
  if not found then
    perform soda.find_queue(wanted);
  elsif q.disabled_at is not null or q.disable_on_poison and soda.rollbacks(q.id) >= 5 then
    perform soda.raise_disabled(wanted);
  end if;
  return q;
end $$;
