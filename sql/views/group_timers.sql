create or replace view soda.group_timers as
select t.group_id as conversation_group_id, t.name, t.due_at
from soda.group_timer t
where t.due_at is not null;
