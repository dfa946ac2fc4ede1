-- Posts what was checked and stored earlier.
create or replace function soda.deliver_stored(
  service_id int, contract_id int, message_type_id int, hold "char", key text, body bytea
) returns void language plpgsql as $$
begin
  perform soda.deliver(soda.lock_service(s.name), t, array[body], hold, contract_id, array[key])
  from soda.service s, soda.message_type t
  where s.id = service_id and t.id = message_type_id;
end $$;
