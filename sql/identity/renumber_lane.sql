-- Makes a lane go on from a mark that the original set. The mark says up to where the original had
-- sent, so what was waiting when the copy was made is not sent twice.
create or replace function soda.renumber_lane(link_id int, lane text, mark jsonb)
returns void language plpgsql as $$
#variable_conflict use_variable
declare
  number bigint := mark ->> 'number';
  token uuid := mark ->> 'token';
  inherited int := (select b.inherited_origin from soda.broker b);
  uploads soda.outgoing[];
  sent soda.outgoing;
begin
  with opened as (delete from soda.parcel p where p.link_id = link_id and p.lane = lane collate "C" returning p.messages)
  insert into soda.outgoing select m.* from opened, unnest(opened.messages) m;
  delete from soda.outbound_lane l where l.link_id = link_id and l.name = lane collate "C";
  insert into soda.outbound_lane (link_id, name, packed, packed_token, acknowledged, acknowledged_token)
  values (link_id, lane, number, token, number, token);

  uploads := array(
    select o from soda.outgoing o, jsonb_array_elements_text(mark -> 'uploads') u
    where o.link_id = link_id and o.service = lane collate "C" and o.id = u::bigint and o.large is not null);
  for sent in
    delete from soda.outgoing o
    where o.link_id = link_id and o.service = lane collate "C"
      and o.id <= coalesce((mark ->> 'topId')::bigint, o.id) and o.enqueued_at <= (mark ->> 'packedAt')::timestamptz
      and (o.origin <> soda.origin() or o.origin = inherited)
      and not exists (select from unnest(uploads) u where u.id = o.id or u.id < o.id and (u.key = o.key or u.handle = o.handle))
    returning o.*
  loop
    perform soda.keep_undelivered(array[sent], 'duplicate', 'The original of this database had sent it, and may have had it rejected.');
  end loop;
  update soda.outgoing o set uploading_to = link_id, pieces = 0, last_piece = null
  where o.link_id = link_id and o.large is not null and lane in ('', o.service);
end $$;
