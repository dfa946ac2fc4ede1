-- Locks the next group that really has a message to give. All null if there is none.
create or replace function soda.next_group(
  q soda.queue_head, top int, after_group uuid, out group_id uuid, out streams uuid[], out floor_id bigint
) language plpgsql as $$
declare
  skip uuid[] := '{}';
  previous uuid;
  ready record;
begin
  loop
    group_id := (soda.lock_ready(q, 32, null, array[q.floor_id], after_group, skip))[1];
    exit when group_id is null;
    ready := soda.ready_streams(q, group_id, top);
    streams := ready.streams;
    floor_id := ready.floor_id;
    exit when streams <> '{}';
    -- A group whose strays were cleared does not come up again. Listing those too would be quadratic.
    if group_id = previous then
      skip := skip || group_id;
    end if;
    previous := group_id;
  end loop;
end $$;
