-- A null criterion matches anything.
create or replace function soda.create_priority(
  name text,
  level int default 5,
  contract text default null,
  local_service text default null,
  remote_service text default null
) returns void language plpgsql security definer as $$
#variable_conflict use_variable
declare
  contract_id int := case when contract is not null then (soda.find_contract(contract)).id end;
  service_id int := case when local_service is not null then (soda.find_service(local_service)).id end;
begin
  perform soda.check_unused_name('priority', 'soda.priority_rule', name);
  if level is null or level not between 1 and 10 then
    raise exception 'priority level is %', level using errcode = 'SB001', hint = 'Use 1 (lowest) to 10.';
  end if;
  insert into soda.priority_rule (name, contract_id, service_id, remote_service, level)
  values (name, contract_id, service_id, remote_service, level)
  on conflict do nothing;
  if not found then
    raise exception 'another priority has the same criteria as "%"', name
      using errcode = 'SB002', hint = 'Alter that one: see soda.conversation_priorities.';
  end if;
  -- Levels stay listed after their rule goes, since endpoints keep theirs.
  update soda.queue q
  set levels = array(select unnest(q.levels || level::smallint) order by 1 desc)
  where level <> all(q.levels);
end $$;
