create or replace function soda.body_size(ticket bytea)
returns bigint language sql stable as $$
  select coalesce((select c.total from soda.body_chunk c where c.ticket = $1 order by c.position desc limit 1), 0)
$$;
