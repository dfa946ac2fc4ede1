-- XML cannot hold these characters, even escaped.
create or replace function soda.xml_text(content text)
returns text language sql immutable as $$
  select regexp_replace(content, '[\x01-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]', '?', 'g')
$$;
