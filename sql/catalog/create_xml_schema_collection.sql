create or replace function soda.create_xml_schema_collection(name text, xsd text)
returns void language plpgsql security definer as $$
#variable_conflict use_variable
begin
  perform soda.check_unused_name('XML schema collection', 'soda.xml_schema_collection', name);
  insert into soda.xml_schema_collection (name, schemas) values (name, '{}');
  perform soda.alter_xml_schema_collection(name, xsd);
end $$;
