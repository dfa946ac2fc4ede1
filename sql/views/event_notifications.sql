create or replace view soda.event_notifications as
select n.name, q.name as queue_name, n.events, e.far_service as service_name
from soda.event_notification n
join soda.queue q on q.id = n.queue_id
left join soda.endpoint e on e.handle = n.handle;
