create or replace function soda.to_bodies(texts text[])
returns bytea[] language plpgsql stable as $$
begin
  return case when texts is not null then array(select convert_to(t, 'UTF8') from unnest(texts) t) end;
end $$;
