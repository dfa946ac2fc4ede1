create or replace function soda.check_names(kind text, names text[])
returns text[] language plpgsql immutable as $$
begin
  perform soda.check_name(kind, n) from unnest(names) n;
  return case when names is not null then array(select distinct n collate "C" from unnest(names) n order by 1) end;
end $$;
