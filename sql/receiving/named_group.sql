-- soda.next_group for a receiver that names its dialog or group.
create or replace function soda.named_group(
  q soda.queue_head, top int, conversation uuid, conversation_group uuid, wait boolean,
  out group_id uuid, out streams uuid[]
) language plpgsql as $$
#variable_conflict use_variable
declare
  e soda.endpoint;
  service_id int;
  floor_id bigint;
begin
  group_id := conversation_group;
  if not wait then
    select * into e from soda.endpoint x where x.handle = conversation;
    group_id := coalesce(e.group_id, group_id);
    select g.service_id into service_id from soda.conversation_group g where g.id = group_id;
    -- A receiver that polls locks only for a message, or it would keep out the timer or the sender it
    -- is waiting for. If what it names is unknown or elsewhere, it goes on to the error below.
    if coalesce((select s.queue_id = q.id from soda.service s where s.id = service_id), soda.is_post_group(group_id)) then
      if not soda.has_ready(q, group_id, conversation) then
        return;
      elsif not soda.try_lock_group(group_id) then
        return;
      end if;
    end if;
  end if;

  if conversation is not null then
    e := soda.find_endpoint(conversation);
    group_id := e.group_id;
    service_id := e.service_id;
  else
    perform soda.lock_group(group_id);
    select g.service_id into service_id from soda.conversation_group g where g.id = group_id for no key update;
    if not found and not soda.is_post_group(group_id) then
      perform soda.raise_unknown_group(group_id);
    end if;
  end if;
  if (select s.queue_id <> q.id from soda.service s where s.id = service_id) then
    raise exception 'that dialog or group does not belong to queue "%"', q.name
      using errcode = case when conversation is null then 'SB015' else 'SB014' end,
        hint = 'Receive from the queue of its own service.';
  end if;

  if conversation is null then
    perform soda.refile(x.handle, group_id) from soda.endpoint x where x.group_id = group_id and not x.ended and x.moved;
    streams := (soda.ready_streams(q, group_id, top)).streams;
  elsif not e.ended and not exists (select from soda.group_hold h where h.group_id = group_id) then
    if e.moved then
      perform soda.refile(e.handle, group_id);
    end if;
    select h.floor_id into floor_id from soda.queue_head h where h.id = q.id;
    select array[e.handle] into streams
    from unnest('{-2,-1,0}'::bigint[]) rank, lateral (
      select m.hold from soda.message m
      where m.handle = e.handle and least(m.sequence, 0) = rank and m.id > floor_id order by m.id limit 1) m
    where m.hold is null limit 1;
  end if;
end $$;
