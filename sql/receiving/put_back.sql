-- Returns messages that this transaction claimed and did not handle to their places.
create or replace function soda.put_back(
  messages json, bodies bytea[], headers jsonb[] default null, set_aside boolean default false
) returns void language plpgsql security definer as $$
begin
  if not soda.is_owner() then
    perform soda.authorize_put_back(m) from json_populate_recordset(null::soda.message, messages) m;
  end if;
  with restored as (
    insert into soda.message (id, sequence, enqueued_at, group_id, handle, queue_id, service_id, contract_id,
      message_type_id, attempts, interruptions, priority, validation, key, body, peer, headers, hold)
    select m.id, m.sequence, m.enqueued_at, coalesce(e.group_id, m.group_id), m.handle, m.queue_id, m.service_id,
      m.contract_id, m.message_type_id, m.attempts, m.interruptions, m.priority, m.validation, m.key,
      coalesce(convert_to(put_back.headers[m.ordinality] ->> 'shared', 'UTF8'), m.unnest), m.peer, put_back.headers[m.ordinality],
      case when set_aside then 's'::"char" end
    from rows from (json_populate_recordset(null::soda.message, messages), unnest(bodies)) with ordinality m
    left join lateral (select x.group_id, x.ended from soda.endpoint x where x.handle = m.handle offset 0) e on true
    -- An earlier handler may have ended the dialog, or set the timer anew.
    where case
      when m.handle is not null then not e.ended
      when m.contract_id is null then soda.unspend_group_timer(m.group_id, m.unnest, m.id)
      else true
    end
    returning queue_id, id, handle
  ), unretained as (
    delete from soda.retained_message r where r.ctid = any(array(
      select x.ctid from restored m,
        lateral (select x.ctid from soda.retained_message x where x.handle = m.handle and x.id = m.id offset 0) x))
  ), unarchived as (
    -- With "+ 0" only the id's index serves, and not the queue's.
    delete from soda.archived_message a where a.ctid = any(array(
      select (select x.ctid from soda.archived_message x where x.id = m.id and x.queue_id + 0 = m.queue_id) from restored m))
  )
  insert into soda.queue_rewind select m.queue_id, min(m.id) from restored m where not set_aside group by m.queue_id;
end $$;
