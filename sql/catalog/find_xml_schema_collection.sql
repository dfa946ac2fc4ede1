create or replace function soda.find_xml_schema_collection(wanted text)
returns soda.xml_schema_collection language plpgsql stable as $$
declare
  result soda.xml_schema_collection;
begin
  select * into result from soda.xml_schema_collection where name = wanted collate "C";
  if not found then
    perform soda.raise_unknown('XML schema collection', 'soda.xml_schema_collection', wanted);
  end if;
  return result;
end $$;
