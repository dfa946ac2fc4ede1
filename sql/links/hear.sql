-- Takes in the far side's soda.link_state. `owed` says that it lacks ours, and `missed` is from soda.catch_up.
create or replace function soda.hear(link_id int, state jsonb, out owed boolean, out missed text[])
language plpgsql security definer as $$
#variable_conflict use_variable
declare
  link soda.link := soda.lock_link(link_id, 'outbound');
  sent record;
begin
  owed := state ->> 'asks' is not null or link.asks is not null;
  update soda.link l set answers = (state ->> 'asks')::uuid where l.id = link_id and l.answers is distinct from (state ->> 'asks')::uuid;
  if found and state ->> 'asks' is not null then
    perform soda.probe_dialogs(link_id);
  end if;
  if link.asks is not null then
    -- Any other state may date from before the original stopped.
    if link.asks is distinct from (state ->> 'answers')::uuid then
      return;
    end if;
    missed := soda.catch_up(link_id, state);
  elsif exists (select from soda.lanes_behind(link_id, state)) then
    update soda.link l set behind = true where l.id = link_id;
    return;
  end if;

  perform soda.acknowledge(link, mark) from jsonb_array_elements(state -> 'received') mark;
  for sent in
    select s.*, coalesce(l.received, 0) as received, coalesce(l.missed_round, 0) as missed_round, l.rejected
    from jsonb_to_recordset(state -> 'sent') s (lane text, acknowledged bigint, forwarded bigint, round int)
    left join lateral (select * from soda.inbound_lane l where l.link_id = link_id and l.name = s.lane offset 0) l on true
  loop
    owed := owed or sent.forwarded <> sent.received or sent.acknowledged < sent.received;
    -- A forwarder keeps the order, so all that it was given before this state should be here by now.
    if sent.forwarded > sent.received and sent.round <> sent.missed_round then
      perform soda.lock_link(link_id, 'inbound'), soda.open_inbound_lane(link_id, sent.lane);
      update soda.inbound_lane l set missed_round = sent.round where l.link_id = link_id and l.name = sent.lane;
    end if;
    if (sent.rejected -> 0 ->> 'parcel')::bigint <= sent.acknowledged then
      perform soda.lock_link(link_id, 'inbound');
      update soda.inbound_lane l
      set rejected = jsonb_path_query_array(l.rejected, '$[*] ? (@.parcel > $heard)', jsonb_build_object('heard', sent.acknowledged))
      where l.link_id = link_id and l.name = sent.lane;
    end if;
  end loop;
end $$;
