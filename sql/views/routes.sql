create or replace view soda.routes as
select r.name, r.service as remote_service_name, coalesce(l.far_broker, r.broker_instance) as broker_instance,
  r.expires_at as lifetime, r.address, r.mirror_address, r.partition, r.paused, r.allow, r.link_id
from soda.route r left join soda.link l on l.id = r.link_id;
