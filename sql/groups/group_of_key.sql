create or replace function soda.group_of_key(service text, key text)
returns uuid language plpgsql stable security definer as $$
begin
  return soda.key_group((soda.find_service(service)).id, key);
end $$;
