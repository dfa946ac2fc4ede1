create or replace function soda.one_body(message_type text, body bytea)
returns bytea[] language plpgsql stable as $$
begin
  if body is null then
    perform soda.refuse_null_body(message_type);
  end if;
  return array[body];
end $$;
