-- Numbers an endpoint's next messages, and returns the first number.
create or replace function soda.count_sent(handle uuid, count int)
returns bigint language plpgsql as $$
#variable_conflict use_variable
declare
  first_sequence bigint;
begin
  update soda.send_counter c set next_sequence = c.next_sequence + count
  where c.ctid = (select x.ctid from soda.send_counter x where x.handle = handle order by x.next_sequence desc limit 1)
  returning c.next_sequence - count into first_sequence;
  return first_sequence;
end $$;
