-- Adds bytes to a large body, or with a null ticket begins one. Returns its ticket: send that as the
-- body of a `stream` message type. Whoever holds a ticket may read its body.
create or replace function soda.append_body(ticket bytea, bytes bytea)
returns bytea language plpgsql security definer as $$
#variable_conflict use_variable
declare
  chunk_size constant int := 1024 * 1024;
  last soda.body_chunk;
begin
  if ticket is null then
    ticket := convert_to('soda:body:' || gen_random_uuid(), 'UTF8');
    insert into soda.large_body (ticket) values (ticket);
  elsif soda.lock_body(ticket) then
    raise exception 'that large body has been sent' using errcode = 'SB022', hint = 'It can no longer change: begin another.';
  else
    update soda.large_body b set unreferenced_at = null where b.ticket = ticket and b.unreferenced_at is not null;
  end if;

  select c.position, c.total into last.position, last.total from soda.body_chunk c
  where c.ticket = ticket order by c.position desc limit 1;
  if bytes is null then
    raise exception 'the bytes are null' using errcode = 'SB001', hint = 'Pass bytes, or an empty value.';
  elsif coalesce(last.total, 0) + octet_length(bytes) > 2::bigint * 1024 * 1024 * 1024 then
    raise exception 'the body is over the limit of 2 GiB'
      using errcode = 'SB023', hint = 'Split it into several messages, or store it elsewhere and send its address.';
  end if;
  insert into soda.body_chunk
  select ticket, coalesce(last.position, -1) + 1 + start / chunk_size,
    coalesce(last.total, 0) + least(start + chunk_size, octet_length(bytes)), substr(bytes, start + 1, chunk_size)
  from generate_series(0, octet_length(bytes) - 1, chunk_size) start;
  return ticket;
end $$;
