create or replace function soda.authorize(verb text, object text)
returns void language plpgsql stable as $$
begin
  if not soda.may(verb, object) then
    raise exception 'role "%" may not % "%"', soda.caller(),
      case verb when 'send' then 'send to service' else 'receive from queue' end, object
      using errcode = 'SB050',
        hint = format('As Soda''s owner, run: select soda.grant_%s(%L, %L).', verb, object, soda.caller());
  end if;
end $$;
