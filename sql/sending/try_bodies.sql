-- soda.check_bodies where there is no caller to raise an error to.
create or replace function soda.try_bodies(message_type soda.message_type, bodies bytea[], out checked bytea[], out problem text)
language plpgsql as $$
begin
  checked := soda.check_bodies(message_type, bodies, null);
exception when sqlstate 'SB022' or sqlstate 'SB023' then
  problem := sqlerrm;
end $$;
