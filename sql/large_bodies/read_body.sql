-- One chunk of a large body, from 0: up to 1 MiB. Null past the end.
create or replace function soda.read_body(ticket bytea, chunk int)
returns bytea language plpgsql stable security definer as $$
begin
  if not exists (select from soda.large_body b where b.ticket = read_body.ticket) then
    perform soda.raise_unknown_body();
  end if;
  return (select c.bytes from soda.body_chunk c where c.ticket = read_body.ticket and c.position = chunk);
end $$;
