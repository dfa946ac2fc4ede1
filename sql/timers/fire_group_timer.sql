create or replace function soda.fire_group_timer(group_id uuid, name text, moment timestamptz)
returns void language plpgsql as $$
#variable_conflict use_variable
begin
  if (select t.due_at <= moment from soda.group_timer t where t.group_id = group_id and t.name = name) then
    perform soda.deliver(soda.lock_service(s.name), soda.find_message_type('soda/GroupTimer'),
      array[convert_to(name, 'UTF8')], keys => array[g.key], group_id => group_id)
    from soda.conversation_group g join soda.service s on s.id = g.service_id
    where g.id = group_id;
    update soda.group_timer t set due_at = null, message_id = currval('soda.message_id')
    where t.group_id = group_id and t.name = name;
  end if;
end $$;
