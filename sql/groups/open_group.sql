-- Locks the group, and gives it a row if it has none.
create or replace function soda.open_group(group_id uuid, service soda.service, group_key text default null)
returns void language plpgsql as $$
declare
  owner_id int;
begin
  if group_id is null then
    raise exception 'the conversation group is null' using errcode = 'SB001', hint = 'Pass a group id.';
  elsif not soda.is_owner() then
    perform soda.authorize_service(service.id);
  end if;
  if soda.is_post_group(group_id) then
    perform soda.lock_group(group_id);
    if group_key is null and group_id = soda.current_group() then
      group_key := soda.current_key();
    end if;
  end if;
  loop
    select g.service_id into owner_id from soda.conversation_group g where g.id = group_id for no key update;
    exit when found;
    -- A post's group id is no secret, and whoever makes its row sets the state that its handler reads.
    if not soda.is_owner() and soda.is_post_group(group_id) and not soda.is_own_post_group(group_id, service.id, group_key) then
      raise exception 'conversation group % is not that of a key of service "%"', group_id, service.name
        using errcode = 'SB050', hint = 'Pass the group''s key too.';
    end if;
    insert into soda.conversation_group (id, service_id, key) values (group_id, service.id, group_key)
    on conflict do nothing;
    if found then
      return;
    end if;
  end loop;
  if owner_id <> service.id then
    raise exception 'conversation group % belongs to another service than "%"', group_id, service.name
      using errcode = 'SB031', hint = 'All dialogs of a group have the same local service: use another group.';
  end if;
  if group_key is not null then
    update soda.conversation_group g set key = group_key where g.id = group_id and g.key is null;
  end if;
end $$;
