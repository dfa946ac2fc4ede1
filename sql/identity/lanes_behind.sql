-- The lanes on which the far side has seen more of this database than it remembers. A state that is
-- merely old never shows here, since it has seen less.
create or replace function soda.lanes_behind(link_id int, state jsonb)
returns table (lane text, outbound boolean, mark jsonb) language plpgsql as $$
#variable_conflict use_variable
begin
  return query
  select r.lane, true, m.value
  from jsonb_array_elements(state -> 'received') m, jsonb_to_record(m.value) r (lane text, number bigint, token uuid)
  left join lateral (select * from soda.outbound_lane l where l.link_id = link_id and l.name = r.lane offset 0) l on true
  where r.number >= coalesce(l.acknowledged, 0) and r.token is distinct from case
    when r.number = l.acknowledged then l.acknowledged_token
    else (select p.token from soda.parcel p where p.link_id = link_id and p.lane = r.lane and p.number = r.number)
  end
  union all
  select s.lane, false, m.value
  from jsonb_array_elements(state -> 'sent') m, jsonb_to_record(m.value) s (lane text, acknowledged bigint)
  where s.acknowledged > coalesce((select l.received from soda.inbound_lane l where l.link_id = link_id and l.name = s.lane), 0);
end $$;
