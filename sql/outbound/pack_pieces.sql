-- Numbers the next pieces of large bodies. The oldest few take turns, so a huge one holds up no other.
create or replace function soda.pack_pieces(lane soda.outbound_lane, budget int)
returns void language plpgsql as $$
declare
  upload record;
  size int;
begin
  loop
    select * into upload from (
      select o.ctid, o.id, o.body, coalesce(o.pieces, 0) as piece from soda.outgoing o
      where o.uploading_to = lane.link_id and o.last_piece is null order by o.id limit 8
    ) u order by u.piece, u.id limit 1;
    exit when not found;
    -- An empty body has one empty piece.
    size := coalesce((select octet_length(c.bytes) from soda.body_chunk c where c.ticket = upload.body and c.position = upload.piece), 0);
    lane.packed := lane.packed + 1;
    insert into soda.parcel as p (link_id, lane, number, previous, first_id, weight, ticket, piece)
    values (lane.link_id, '', lane.packed, lane.packed_token, upload.id, size + 1024, upload.body, upload.piece)
    returning p.token into lane.packed_token;
    update soda.outgoing o set pieces = upload.piece + 1, last_piece = case
      when not exists (select from soda.body_chunk c where c.ticket = upload.body and c.position > upload.piece) then lane.packed
    end
    where o.ctid = upload.ctid;
    budget := budget - size - 16 * 1024;
    exit when budget <= 0;
  end loop;
  update soda.outbound_lane l set packed = lane.packed, packed_token = lane.packed_token
  where l.link_id = lane.link_id and l.name = '' and l.packed <> lane.packed;
end $$;
