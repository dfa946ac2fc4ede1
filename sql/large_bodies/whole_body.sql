create or replace function soda.whole_body(ticket bytea)
returns bytea language sql stable as $$
  select coalesce(string_agg(c.bytes, '' order by c.position), '') from soda.body_chunk c where c.ticket = $1
$$;
