create or replace function soda.check_unused_name(kind text, catalog regclass, name text)
returns void language plpgsql as $$
declare
  taken boolean;
begin
  perform soda.check_name(kind, name);
  -- Two creators of one name take turns, so the loser gets this error rather than a unique violation.
  perform pg_advisory_xact_lock(soda.lock_key('catalog', 0));
  execute format('select exists (select from %s where name = $1)', catalog) into taken using name;
  if taken then
    raise exception '% "%" already exists', kind, name
      using errcode = 'SB002', hint = 'Choose another name, or drop the existing one first.';
  end if;
end $$;
