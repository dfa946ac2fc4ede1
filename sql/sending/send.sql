create or replace function soda.send(handle uuid, message_type text, body bytea)
returns void language sql as $$
  select soda.send_many(handle, message_type, soda.one_body(message_type, body))
$$;

create or replace function soda.send(handle uuid, message_type text default 'DEFAULT')
returns void language sql as $$ select soda.send_many(handle, message_type, array[null::bytea]) $$;

create or replace function soda.send(handle uuid, message_type text, body text)
returns void language sql as $$ select soda.send(handle, message_type, convert_to(body, 'UTF8')) $$;

create or replace function soda.send(handle uuid, message_type text, body json)
returns void language sql as $$ select soda.send(handle, message_type, body::text) $$;

create or replace function soda.send(handle uuid, message_type text, body jsonb)
returns void language sql as $$ select soda.send(handle, message_type, body::text) $$;

create or replace function soda.send(handle uuid, message_type text, body xml)
returns void language sql as $$ select soda.send(handle, message_type, body::text) $$;
