create or replace function soda.drop_xml_schema_collection(name text)
returns void language plpgsql security definer as $$
#variable_conflict use_variable
declare
  collection soda.xml_schema_collection := soda.find_xml_schema_collection(name);
begin
  perform soda.refuse_in_use('XML schema collection', name, 'message type',
    (select min(t.name) from soda.message_type t where t.schema_collection_id = collection.id));
  delete from soda.xml_schema_collection c where c.id = collection.id;
end $$;
