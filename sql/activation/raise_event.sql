create or replace function soda.raise_event(queue_id int, event text)
returns void language plpgsql as $$
#variable_conflict use_variable
declare
  n soda.event_notification;
begin
  for n in select * from soda.event_notification x where x.queue_id = queue_id and event = any(x.events) loop
    begin
      perform soda.send(n.handle, 'http://schemas.microsoft.com/SQL/Notifications/EventNotification',
        xmlelement(name "EVENT_INSTANCE", xmlforest(
          event as "EventType",
          clock_timestamp() as "PostTime",
          pg_backend_pid() as "SPID",
          current_setting('cluster_name') as "ServerName",
          session_user as "LoginName",
          current_user as "UserName",
          current_database() as "DatabaseName",
          'soda' as "SchemaName",
          (select q.name from soda.queue q where q.id = queue_id) as "ObjectName",
          'QUEUE' as "ObjectType")));
    exception when sqlstate 'SB030' or sqlstate 'SB014' then
      -- The subscriber has ended the dialog.
      perform soda.drop_event_notification(n.name);
    end;
  end loop;
end $$;
