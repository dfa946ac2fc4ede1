create or replace function soda.raise_unknown(kind text, catalog regclass, name text, code text default 'SB005')
returns void language plpgsql as $$
declare
  near text;
begin
  execute format('select min(name) from %s where lower(name) = lower(btrim($1) collate "C")', catalog)
    into near using name;
  raise exception '% "%" does not exist', kind, name
    using errcode = code, hint = case
      when near is not null then format('Names match exactly. Did you mean "%s"?', near)
      when code <> 'SB005' then format('Check the name, or deploy or create the %s first.', kind)
      else format('Check the name, or create the %s first.', kind)
    end;
end $$;
