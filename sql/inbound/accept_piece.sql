-- A piece that does not fit is dropped, and its message is then rejected as incomplete.
create or replace function soda.accept_piece(link soda.link, body bigint, piece int, bytes bytea)
returns void language plpgsql as $$
#variable_conflict use_variable
declare
  ticket bytea;
begin
  if piece = 0 then
    -- A restored sender starts again.
    delete from soda.inbound_body b where b.link_id = link.id and b.body = body;
  end if;
  if (select sum(greatest(b.bytes, 1024 * 1024)) from soda.inbound_body b where b.link_id = link.id) > 20::bigint * 1024 * 1024 * 1024 then
    return;
  elsif piece = 0 then
    insert into soda.inbound_body (link_id, body, ticket, pieces, bytes)
    values (link.id, body, soda.append_body(null, bytes), 1, octet_length(bytes));
    return;
  end if;
  update soda.inbound_body b set pieces = b.pieces + 1, bytes = b.bytes + octet_length(bytes), touched_at = clock_timestamp()
  where b.link_id = link.id and b.body = body and b.pieces = piece returning b.ticket into ticket;
  if found then
    perform soda.append_body(ticket, bytes);
  end if;
end $$;
