create or replace function soda.check_hold(link_id int)
returns void language plpgsql as $$
declare
  problem text := (soda.link_hold(link_id)).problem;
begin
  if problem is not null then
    raise exception '%', problem using errcode = 'SB061', hint = '"soda status" there says what to do.';
  end if;
end $$;
