create or replace function soda.refuse_built_in(kind text, name text, built_in boolean)
returns void language plpgsql as $$
begin
  if built_in then
    raise exception '% "%" is built in', kind, name
      using errcode = 'SB004', hint = format('Create a %s of your own instead.', kind);
  end if;
end $$;
