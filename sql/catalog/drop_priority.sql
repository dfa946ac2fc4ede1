create or replace function soda.drop_priority(name text)
returns void language plpgsql security definer as $$
#variable_conflict use_variable
begin
  delete from soda.priority_rule p where p.name = name collate "C";
  if not found then
    perform soda.raise_unknown('priority', 'soda.priority_rule', name);
  end if;
end $$;
