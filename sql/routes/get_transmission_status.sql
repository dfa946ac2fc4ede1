-- Why a dialog's messages wait. Empty if none does.
create or replace function soda.get_transmission_status(handle uuid)
returns text language plpgsql stable as $$
begin
  return coalesce((
    select t.transmission_status from soda.transmission_queue t where t.conversation_handle = handle limit 1), '');
end $$;
