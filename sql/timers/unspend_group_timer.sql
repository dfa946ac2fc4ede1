-- Undoes soda.spend_group_timer. False if the timer has been set again since.
create or replace function soda.unspend_group_timer(group_id uuid, body bytea, message_id bigint)
returns boolean language plpgsql as $$
begin
  insert into soda.group_timer (group_id, name, message_id) values ($1, convert_from(body, 'UTF8'), $3)
  on conflict do nothing;
  return found;
end $$;
