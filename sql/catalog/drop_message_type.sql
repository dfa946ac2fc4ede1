create or replace function soda.drop_message_type(name text)
returns void language plpgsql security definer as $$
#variable_conflict use_variable
declare
  existing soda.message_type := soda.find_message_type(name);
begin
  perform soda.refuse_built_in('message type', name, existing.built_in);
  perform soda.refuse_in_use('message type', name, 'contract', (
    select min(c.name) from soda.contract_message_type u join soda.contract c on c.id = u.contract_id
    where u.message_type_id = existing.id));
  perform soda.refuse_in_use('message type', name, 'waiting message',
    (select min(m.id)::text from soda.message m where m.message_type_id = existing.id));
  perform soda.refuse_in_use('message type', name, 'delayed post',
    (select min(d.id)::text from soda.delayed_post d where d.message_type = existing.name));
  perform soda.refuse_in_use('message type', name, 'schedule',
    (select min(s.name) from soda.schedule s where s.message_type = existing.name));
  delete from soda.message_type t where t.id = existing.id;
end $$;
