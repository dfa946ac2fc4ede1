-- Lets a service here take a trigger's messages, by a contract of the type's name if it has no other.
create or replace function soda.accept_changes(service text, message_type text)
returns void language plpgsql security definer as $$
#variable_conflict use_variable
declare
  service_id int := (select s.id from soda.service s where s.name = service collate "C");
  known soda.message_type := (select t from soda.message_type t where t.name = message_type collate "C");
begin
  if known.validation not in ('json', 'json_schema', 'none') then
    raise exception 'message type "%" does not take JSON', message_type using errcode = 'SB022', hint = 'Name another type.';
  elsif service_id is null or soda.post_contract(service_id, known.id) is not null then
    return;
  end if;
  perform soda.create_message_type(message_type, 'json') where known.id is null;
  perform soda.create_contract(message_type, array[message_type])
  where not exists (select from soda.contract c where c.name = message_type collate "C");
  perform soda.alter_service(service, add_contracts => array[message_type]), soda.check_posts(service, null, message_type, null);
end $$;
