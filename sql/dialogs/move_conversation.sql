create or replace function soda.move_conversation(handle uuid, conversation_group uuid)
returns void language plpgsql security definer as $$
#variable_conflict use_variable
declare
  e soda.endpoint;
  destination soda.conversation_group;
begin
  perform soda.require_read_committed('moving a dialog');
  -- The lower group first, so that two moves in opposite directions do not deadlock.
  perform soda.lock_group(conversation_group) from soda.endpoint x where x.handle = handle and conversation_group < x.group_id;
  e := soda.find_endpoint(handle);
  if e.ended then
    perform soda.raise_closed(e, 'DO', 'move');
  end if;
  perform soda.lock_group(conversation_group);
  select * into destination from soda.conversation_group g where g.id = conversation_group for no key update;
  if not found then
    perform soda.raise_unknown_group(conversation_group);
  elsif destination.id = e.group_id then
    return;
  end if;
  perform soda.open_group(destination.id, soda.find_service(e.service_name));
  if e.name is not null then
    perform soda.check_dialog_name(destination.id, e.name);
  end if;

  perform soda.lock_hold(e.group_id);
  perform soda.release_group(h.group_id) from soda.group_hold h where h.group_id = e.group_id and h.handle = handle;
  update soda.endpoint x set group_id = destination.id, moved = true where x.handle = handle;
  perform soda.refile(handle, destination.id);
  perform soda.tidy_at_commit(e.group_id), soda.tidy_at_commit(destination.id);
end $$;
