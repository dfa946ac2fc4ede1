-- Ends the hold on a locked group, and returns it.
create or replace function soda.release_group(group_id uuid)
returns soda.group_hold language plpgsql as $$
#variable_conflict use_variable
declare
  hold soda.group_hold;
  first_id bigint;
begin
  delete from soda.group_hold h where h.group_id = group_id returning h.* into hold;
  if found then
    perform soda.require_read_committed('releasing a held group');
    with released as (update soda.message m set hold = null where m.group_id = group_id and m.hold = 's' returning m.id)
    select min(r.id) into first_id from released r;
    perform soda.rewind(hold.queue_id, first_id), soda.ring_doorbell(hold.queue_id);
  end if;
  return hold;
end $$;
