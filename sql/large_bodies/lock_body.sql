-- Keeps a large body from being collected until commit. Returns whether it is sealed.
create or replace function soda.lock_body(ticket bytea)
returns boolean language plpgsql as $$
declare
  is_sealed boolean;
begin
  select b.sealed into is_sealed from soda.large_body b where b.ticket = lock_body.ticket for key share;
  if not found then
    perform soda.raise_unknown_body();
  end if;
  return is_sealed;
end $$;
