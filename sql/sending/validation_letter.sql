create or replace function soda.validation_letter(validation text)
returns "char" language sql immutable as $$
  select case validation
    when 'none' then 'N'::"char" when 'empty' then 'E' when 'stream' then 'L'
    when 'json' then 'J' when 'json_schema' then 'J' else 'X'
  end
$$;
