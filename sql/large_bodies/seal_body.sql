create or replace function soda.seal_body(ticket bytea)
returns void language plpgsql as $$
begin
  if not soda.lock_body(ticket) then
    update soda.large_body b set sealed = true, unreferenced_at = null where b.ticket = seal_body.ticket;
  end if;
end $$;
