create or replace function soda.refuse_query(reason text, hint text)
returns void language plpgsql as $$
begin
  raise exception 'the query cannot be watched: %', reason using errcode = 'SB070', hint = hint;
end $$;
