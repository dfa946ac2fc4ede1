create or replace function soda.to_bodies(message_type text, texts text[])
returns bytea[] language plpgsql stable as $$
begin
  if num_nulls(variadic texts) > 0 then
    perform soda.refuse_null_body(message_type);
  end if;
  return case when texts is not null then array(select convert_to(t, 'UTF8') from unnest(texts) t) end;
end $$;
