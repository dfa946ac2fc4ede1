create or replace function soda.error_body(code int, description text)
returns bytea language sql stable as $$
  select convert_to(xmlelement(name "Error",
    xmlattributes('http://schemas.microsoft.com/SQL/ServiceBroker/Error' as xmlns),
    xmlelement(name "Code", code),
    -- XML cannot hold these characters, even escaped.
    xmlelement(name "Description", regexp_replace(description, '[\x01-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]', '?', 'g'))
  )::text, 'UTF8')
$$;
