-- Null if it is over, or another transaction has it: a message waits for its turn in the host, with no connection.
create or replace function soda.lock_sequence(id uuid)
returns soda.web_sequence language plpgsql as $$
#variable_conflict use_variable
declare
  s soda.web_sequence;
begin
  -- The || keeps the plan off web_sequence_owner, where it would read every open sequence.
  select * into s from soda.web_sequence x
  where x.id = id and x.state || '' in ('open', 'closed') and x.expires_at > now() for no key update skip locked;
  return s;
end $$;
