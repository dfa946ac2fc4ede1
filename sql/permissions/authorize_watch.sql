create or replace function soda.authorize_watch()
returns void language plpgsql stable security definer as $$
begin
  if not soda.may('watch', '*') then
    raise exception 'role "%" may not watch queries', soda.caller()
      using errcode = 'SB050', hint = format('As Soda''s owner, run: select soda.grant_watch(%L).', soda.caller());
  end if;
end $$;
