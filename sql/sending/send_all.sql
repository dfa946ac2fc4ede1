-- Sends one message on several dialogs, or on none of them.
create or replace function soda.send_all(handles uuid[], message_type text, body bytea)
returns void language sql as $$ select soda.send_to_each(handles, message_type, soda.one_body(message_type, body)) $$;

create or replace function soda.send_all(handles uuid[], message_type text default 'DEFAULT')
returns void language sql as $$ select soda.send_to_each(handles, message_type, array[null::bytea]) $$;

create or replace function soda.send_all(handles uuid[], message_type text, body text)
returns void language sql as $$ select soda.send_all(handles, message_type, convert_to(body, 'UTF8')) $$;

create or replace function soda.send_all(handles uuid[], message_type text, body json)
returns void language sql as $$ select soda.send_all(handles, message_type, body::text) $$;

create or replace function soda.send_all(handles uuid[], message_type text, body jsonb)
returns void language sql as $$ select soda.send_all(handles, message_type, body::text) $$;

create or replace function soda.send_all(handles uuid[], message_type text, body xml)
returns void language sql as $$ select soda.send_all(handles, message_type, body::text) $$;
