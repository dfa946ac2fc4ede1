-- The groups of up to `size` ready messages, one entry for each: from the head of the queue, or in
-- group order after a given group. Messages behind an unchecked one are not ready.
create or replace function soda.scan(q soda.queue_head, level smallint, after_group uuid, size int, after_id bigint)
returns uuid[] language plpgsql stable as $$
begin
  if after_group is null then
    return array(
      select m.group_id from soda.message m
      where m.queue_id = q.id and m.priority = level and m.hold is null and m.id > after_id
        and (q.first_unchecked_id is null or not soda.is_behind_unchecked(m.handle, m.group_id, m.sequence, m.id))
      order by m.id limit size);
  end if;
  return array(
    select m.group_id from soda.message m
    where soda.lane(m.queue_id, m.priority) = soda.lane(q.id, level) and m.group_id > after_group
      and m.hold is null and m.id > after_id
      and (q.first_unchecked_id is null or not soda.is_behind_unchecked(m.handle, m.group_id, m.sequence, m.id))
    order by m.group_id, m.id limit size);
end $$;
