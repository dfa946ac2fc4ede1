-- Writes seldom, and never waits.
create or replace function soda.note_contact(link_id int)
returns void language plpgsql as $$
#variable_conflict use_variable
begin
  update soda.link_status s set contacted_at = clock_timestamp()
  where s.link_id = (
    select x.link_id from soda.link_status x
    where x.link_id = link_id and (x.contacted_at > clock_timestamp() - interval '5 seconds') is not true
    for no key update skip locked);
end $$;
