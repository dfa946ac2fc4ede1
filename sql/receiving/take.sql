-- Takes up to `top` messages from a locked group, stream by stream: see soda.ready_streams.
create or replace function soda.take(q soda.queue_head, group_id uuid, streams uuid[], top int, max_bytes bigint)
returns setof soda.taken language plpgsql as $$
#variable_conflict use_variable
declare
  stream uuid;
  m soda.taken;
begin
  foreach stream in array streams loop
    for m in
      select * from soda.take_posts(q.id, array[group_id], top, max_bytes) where stream = group_id
      union all
      select * from soda.take_dialog(q, stream, top, max_bytes) where stream <> group_id
    loop
      m.group_id := group_id;
      top := top - 1;
      max_bytes := max_bytes - coalesce(octet_length(m.body), 0);
      if m.handle is null and m.contract_id is null then
        perform soda.spend_group_timer(group_id, m.body);
      end if;
      if q.retention or q.archive is not null then
        perform soda.keep_received(q, m);
      end if;
      return next m;
    end loop;
    exit when top <= 0 or max_bytes <= 0;
  end loop;
end $$;
