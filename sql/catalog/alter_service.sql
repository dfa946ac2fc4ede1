create or replace function soda.alter_service(
  name text,
  queue text default null,
  add_contracts text[] default '{}',
  drop_contracts text[] default '{}'
) returns void language plpgsql security definer as $$
#variable_conflict use_variable
declare
  existing soda.service := soda.find_service(name);
  home soda.queue;
begin
  perform soda.refuse_built_in('service', name, existing.built_in);
  insert into soda.service_contract
  select existing.id, (soda.find_contract(c)).id from unnest(add_contracts) c
  on conflict do nothing;
  delete from soda.service_contract u
  where u.service_id = existing.id
    and u.contract_id = any(array(select (soda.find_contract(c)).id from unnest(drop_contracts) c));

  if queue is null then
    return;
  end if;
  home := soda.find_queue(queue);
  perform soda.refuse_built_in('queue', queue, home.built_in);
  perform soda.exclude_senders(name);
  update soda.service s set queue_id = home.id where s.id = existing.id;
  -- Repeats, because a reader that the update waited for may have put its messages back.
  loop
    update soda.message m set queue_id = home.id where m.service_id = existing.id and m.queue_id <> home.id;
    exit when not exists (select from soda.message m where m.service_id = existing.id and m.queue_id <> home.id);
  end loop;
  update soda.group_hold h set queue_id = home.id where h.service_id = existing.id;
  perform soda.rewind(home.id, 1);
end $$;
