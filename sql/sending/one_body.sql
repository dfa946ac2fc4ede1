-- A null body is usually a bug in the expression that built it. To send none, leave it out.
create or replace function soda.one_body(message_type text, body bytea)
returns bytea[] language plpgsql stable as $$
begin
  if body is null then
    if (soda.find_message_type(message_type)).validation <> 'empty' then
      raise exception 'the body for message type "%" is null', message_type
        using errcode = 'SB022', hint = 'Pass a body, or leave the argument out to send none.';
    end if;
  end if;
  return array[body];
end $$;
