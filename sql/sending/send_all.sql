-- Sends one message on several dialogs, or on none of them.
create or replace function soda.send_all(handles uuid[], message_type text default 'DEFAULT', body bytea default null)
returns void language plpgsql as $$
declare
  handle uuid;
begin
  if handles is null or exists (select from unnest(handles) h group by h having count(*) > 1) then
    raise exception 'the list of conversation handles is null or repeats one'
      using errcode = 'SB001', hint = 'List each handle once.';
  end if;
  -- Sorted, so that two senders to the same dialogs lock them in the same order.
  for handle in select unnest(handles) order by 1 loop
    perform soda.send_many(handle, message_type, array[body]);
  end loop;
end $$;

create or replace function soda.send_all(handles uuid[], message_type text, body text)
returns void language sql as $$ select soda.send_all(handles, message_type, convert_to(body, 'UTF8')) $$;

create or replace function soda.send_all(handles uuid[], message_type text, body json)
returns void language sql as $$ select soda.send_all(handles, message_type, body::text) $$;

create or replace function soda.send_all(handles uuid[], message_type text, body jsonb)
returns void language sql as $$ select soda.send_all(handles, message_type, body::text) $$;

create or replace function soda.send_all(handles uuid[], message_type text, body xml)
returns void language sql as $$ select soda.send_all(handles, message_type, body::text) $$;
