-- A change of key is a delete and an insert. The writer needs no grant: whoever made the trigger chose to send.
create or replace function soda.post_change(definition soda.async_trigger, table_name text, table_id oid, old jsonb, new jsonb)
returns void language plpgsql security definer as $$
declare
  before record;
  after record;
  operation text := case when old is null then 'insert' when new is null then 'delete' else 'update' end;
begin
  select * into before from soda.row_image(definition, table_id, old);
  select * into after from soda.row_image(definition, table_id, new);
  if before.key <> after.key then
    perform soda.post_change(definition, table_name, table_id, old, null);
    perform soda.post_change(definition, table_name, table_id, null, new);
  elsif before.image::text is distinct from after.image::text and operation = any(definition.events) then
    perform soda.dispatch(definition.service, definition.message_type, array[coalesce(after.key, before.key)], array[convert_to(
      jsonb_build_object('operation', operation, 'table', table_name, 'old', before.image, 'new', after.image)::text, 'UTF8')], 'u');
  end if;
end $$;
