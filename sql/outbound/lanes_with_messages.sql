-- Leaps through the index, so a long lane costs no more than a short one.
create or replace function soda.lanes_with_messages(link_id int)
returns setof text language plpgsql stable as $$
#variable_conflict use_variable
declare
  lane text collate "C" := '';
begin
  loop
    lane := (select o.service from soda.outgoing o where o.link_id = link_id and o.service > lane order by o.service limit 1);
    exit when lane is null;
    return next lane;
  end loop;
end $$;
