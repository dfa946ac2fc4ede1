-- Adds a schema document to the collection, or with `replace` makes it the only one.
create or replace function soda.alter_xml_schema_collection(name text, xsd text, replace boolean default false)
returns void language plpgsql security definer as $$
#variable_conflict use_variable
declare
  collection soda.xml_schema_collection := soda.find_xml_schema_collection(name);
begin
  xsd := ltrim(xsd, U&'\FEFF');
  if not coalesce(
    case when xml_is_well_formed_document(xsd) then
      xpath_exists('/xs:schema', xmlparse(document xsd), '{{xs,http://www.w3.org/2001/XMLSchema}}')
    end, false)
  then
    raise exception 'the schema for collection "%" is not an XSD document', name
      using errcode = 'SB001', hint = 'Pass well-formed XML whose root is xs:schema, one document per call.';
  end if;
  update soda.xml_schema_collection c
  set schemas = case when replace then '{}' else c.schemas end || xsd
  where c.id = collection.id;
  update soda.message_type t set fingerprint = null where t.schema_collection_id = collection.id;
end $$;
