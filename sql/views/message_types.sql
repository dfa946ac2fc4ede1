create or replace view soda.message_types as
select
  t.id as message_type_id, t.name, t.validation, c.name as schema_collection, c.schemas as xsd,
  t.json_schema, t.fingerprint, t.built_in
from soda.message_type t
left join soda.xml_schema_collection c on c.id = t.schema_collection_id;
