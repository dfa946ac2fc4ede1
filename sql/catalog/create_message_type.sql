create or replace function soda.create_message_type(
  name text,
  validation text default null,
  schema_collection text default null,
  json_schema jsonb default null,
  fingerprint text default null
) returns void language plpgsql security definer as $$
#variable_conflict use_variable
begin
  perform soda.check_unused_name('message type', 'soda.message_type', name);
  insert into soda.message_type (name, validation) values (name, 'none');
  perform soda.alter_message_type(name, validation, schema_collection, json_schema, fingerprint);
end $$;
