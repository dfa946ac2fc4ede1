-- Skips a hold that is being resumed: the host must not wait for that handler.
create or replace function soda.extend_hold(group_id uuid, token uuid, delay interval)
returns void language plpgsql security definer as $$
#variable_conflict use_variable
begin
  update soda.group_hold h set until = clock_timestamp() + delay
  where h.group_id = (
    select x.group_id from soda.group_hold x where x.group_id = group_id and x.token = token for update skip locked);
end $$;
