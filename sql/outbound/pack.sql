-- Numbers about `budget` bytes of what waits for a link. Numbering comes after the senders' commits,
-- since ids are not commit order, and it must itself commit before anything is sent.
create or replace function soda.pack(link_id int, budget int)
returns void language plpgsql security definer as $$
#variable_conflict use_variable
declare
  link soda.link := soda.lock_link(link_id, 'outbound');
  names text[] := array(select soda.lanes_to_pack(link_id));
  name text;
  lane soda.outbound_lane;
begin
  if link.asks is not null then
    return;
  end if;
  if exists (select from soda.outgoing o where o.uploading_to = link_id) then
    names := names || ''::text;
    lane := soda.open_lane(link_id, '');
    update soda.outgoing o set uploading_to = null
    where o.uploading_to = link_id and o.last_piece <= soda.handed_over(link, lane);
  end if;
  perform set_config('lock_timeout', '20ms', true);
  foreach name in array names loop
    lane := soda.open_lane(link_id, name);
    continue when lane.name is null or lane.packed > soda.handed_over(link, lane);
    begin
      if name = '' then
        perform soda.pack_pieces(lane, budget / cardinality(names));
      else
        perform soda.pack_lane(lane, greatest(budget / cardinality(names), 16 * 1024));
      end if;
    exception when lock_not_available then
      -- An open transaction is cleaning up one of this lane's dialogs, which need not hold up the others.
      continue;
    end;
  end loop;
end $$;
