-- For the host to apply a stored schema to. Null unless all its pieces are here.
create or replace function soda.read_inbound_body(link_id int, body bigint, size bigint)
returns bytea language sql stable security definer as $$
  select soda.whole_body(b.ticket) from soda.inbound_body b
  where b.link_id = $1 and b.body = $2 and soda.body_size(b.ticket) = $3 and $3 <= 64 * 1024 * 1024
$$;
