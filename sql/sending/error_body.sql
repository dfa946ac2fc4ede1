create or replace function soda.error_body(code int, description text)
returns bytea language sql stable as $$
  select convert_to(xmlelement(name "Error",
    xmlattributes('http://schemas.microsoft.com/SQL/ServiceBroker/Error' as xmlns),
    xmlelement(name "Code", code),
    xmlelement(name "Description", soda.xml_text(description))
  )::text, 'UTF8')
$$;
