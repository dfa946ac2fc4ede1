-- Ends a locked subscription with a message, on a dialog of its own. Where no host saw the statement,
-- `info` is null, and is told from the count of rows.
create or replace function soda.notify_subscriber(id bigint, source text, info text, row_count bigint)
returns void language plpgsql as $$
#variable_conflict use_variable
declare
  space constant text := 'http://schemas.microsoft.com/SQL/Notifications/';
  s soda.query_subscription;
  e soda.endpoint;
begin
  delete from soda.query_subscription x where x.id = id returning x.* into s;
  info := coalesce(info, case when row_count > s.row_count then 'insert' when row_count < s.row_count then 'delete' else 'update' end);
  e := soda.create_endpoint(soda.find_service('soda/events'), s.service, (soda.find_contract(space || 'PostQueryNotification')).id, null);
  perform soda.send_from(e, space || 'QueryNotification', array[convert_to(xmlelement(name "qn:QueryNotification",
    xmlattributes(space || 'QueryNotification' as "xmlns:qn", s.id as id, 'change' as type, source, info,
      (select d.oid from pg_database d where d.datname = current_database()) as database_id, soda.xml_text(s.role) as sid),
    xmlelement(name "qn:Message", soda.xml_text(s.message)))::text, 'UTF8')], null);
  perform soda.end_endpoint(soda.lock_endpoint(e.handle), null, null);
end $$;
