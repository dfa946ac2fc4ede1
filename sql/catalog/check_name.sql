create or replace function soda.check_name(kind text, name text)
returns void language plpgsql immutable as $$
begin
  if name is null or length(name) not between 1 and 128 then
    raise exception 'a % name must have 1 to 128 characters, not %', kind, coalesce(length(name)::text, 'null')
      using errcode = 'SB001', hint = 'Choose a name of that length.';
  end if;
end $$;
