-- Whether a body of an unknown type is a ticket. If so it is sealed, as by any send.
create or replace function soda.is_stored_body(body bytea)
returns boolean language sql as $$
  select case when soda.is_ticket(body) then soda.seal_body(body) is not null else false end
$$;
