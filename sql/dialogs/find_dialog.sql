-- The handle of the group's open dialog with this name, or on this contract.
create or replace function soda.find_dialog(conversation_group uuid, name text default null, contract text default null)
returns uuid language plpgsql security definer as $$
#variable_conflict use_variable
declare
  handles uuid[];
  wanted text := coalesce('named "' || name || '"', 'on contract "' || contract || '"');
  contract_id int;
begin
  if not soda.is_owner() then
    perform soda.authorize_service(g.service_id) from soda.conversation_group g where g.id = conversation_group;
  end if;
  if name is not null then
    handles := array(
      select e.handle from soda.endpoint e
      where e.group_id = conversation_group and not e.ended and e.name = name collate "C");
  else
    contract_id := (soda.find_contract(contract)).id;
    handles := array(
      select e.handle from soda.endpoint e
      where e.group_id = conversation_group and not e.ended and e.contract_id = contract_id limit 2);
  end if;
  if cardinality(handles) = 0 then
    raise exception 'conversation group % has no open dialog %', conversation_group, wanted
      using errcode = 'SB014', hint = 'This side may have ended it already. Record that in the group''s state.';
  elsif cardinality(handles) > 1 then
    raise exception 'conversation group % has several open dialogs %', conversation_group, wanted
      using errcode = 'SB033', hint = 'Give each a name when you begin it, and find it by name.';
  end if;
  return handles[1];
end $$;
