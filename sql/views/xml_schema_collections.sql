create or replace view soda.xml_schema_collections as
select c.name, c.schemas as xsd from soda.xml_schema_collection c;
