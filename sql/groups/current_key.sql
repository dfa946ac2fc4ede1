-- The key of soda.current_group(), if it has one.
create or replace function soda.current_key()
returns text language plpgsql stable security definer as $$
begin
  -- The setting has a prefix, because an unset one reads as the empty key.
  if current_setting('soda.key', true) <> '' then
    return substr(current_setting('soda.key'), 2);
  end if;
  return (
    select g.key from soda.conversation_group g
    where g.id = soda.current_group() and (soda.is_owner() or soda.may('receive', soda.queue_name(g.service_id))));
end $$;
