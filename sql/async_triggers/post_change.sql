-- The writer needs no grant: whoever made the trigger chose to send.
create or replace function soda.post_change(
  service text, message_type text, events text[], table_name text, old_key text, old jsonb, new_key text, new jsonb
) returns void language plpgsql security definer as $$
declare
  operation text := case when old is null then 'insert' when new is null then 'delete' else 'update' end;
  key text := coalesce(new_key, old_key, '');
begin
  if old is not null and new is not null and old_key is distinct from new_key then
    perform soda.post_change(service, message_type, events, table_name, old_key, old, null, null);
    perform soda.post_change(service, message_type, events, table_name, null, null, new_key, new);
  elsif old::text is distinct from new::text and operation = any(events) then
    perform soda.dispatch(service, message_type,
      array[case when octet_length(key) > 4096 then encode(sha256(convert_to(key, 'UTF8')), 'hex') else key end],
      array[convert_to(jsonb_build_object('operation', operation, 'table', table_name, 'old', old, 'new', new)::text, 'UTF8')], 'u');
  end if;
end $$;
