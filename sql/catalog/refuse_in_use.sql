create or replace function soda.refuse_in_use(kind text, name text, user_kind text, user_name text)
returns void language plpgsql as $$
begin
  if user_name is not null then
    raise exception '% "%" is used by % "%"', kind, name, user_kind, user_name
      using errcode = 'SB003', hint = format('Drop or change that %s first.', user_kind);
  end if;
end $$;
