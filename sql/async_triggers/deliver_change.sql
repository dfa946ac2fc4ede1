-- soda.dispatch for a body that is known to be JSON. Where its service is here and takes it, and it has no ticket
-- to hold, nothing is left to check.
create or replace function soda.deliver_change(service text, message_type text, key text, body bytea)
returns void language plpgsql as $$
#variable_conflict use_variable
declare
  target soda.service := soda.lock_service(service);
  known soda.message_type;
  contract_id int;
  done text;
begin
  select t.* into known from soda.message_type t where t.name = message_type collate "C";
  if not target.routed and known.validation ^@ 'json' and octet_length(body) < 1000000 and not soda.mentions_payload(body) then
    contract_id := soda.post_contract(target.id, known.id);
  end if;
  if contract_id is null then
    done := soda.dispatch(service, message_type, array[key], array[body], 'u');
  else
    done := soda.deliver(target, known, array[body], soda.hold_for_check(known, null), contract_id, array[key]);
  end if;
end $$;
