create or replace function soda.create_contract(name text, initiator text[] default '{}', target text[] default '{}')
returns void language plpgsql security definer as $$
#variable_conflict use_variable
begin
  perform soda.check_unused_name('contract', 'soda.contract', name);
  if coalesce(cardinality(initiator), 0) = 0 then
    raise exception 'contract "%" has no message type that the initiator may send', name
      using errcode = 'SB001', hint = 'List at least one type in initiator.';
  end if;
  insert into soda.contract (name) values (name);
  perform soda.extend_contract(name, initiator, target);
end $$;
