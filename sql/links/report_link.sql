-- What a host met when it dialled. Nulls mean that it got through.
create or replace function soda.report_link(link_id int, reason text, problem text)
returns void language plpgsql security definer as $$
#variable_conflict use_variable
begin
  update soda.link_status s set reason = reason, problem = left(problem, 1000)
  where s.link_id = link_id and (s.reason, s.problem) is distinct from (reason, left(problem, 1000));
  if reason is null then
    perform soda.note_contact(link_id);
  end if;
end $$;
