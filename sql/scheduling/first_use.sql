-- Guards any send: select soda.post(...) where soda.first_use('ledger', 'payment 17').
create or replace function soda.first_use(service text, idempotency_key text, remember interval default null)
returns boolean language sql as $$
  select (soda.first_uses(service, array[idempotency_key], remember))[1]
$$;
