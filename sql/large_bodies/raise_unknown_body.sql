create or replace function soda.raise_unknown_body()
returns void language plpgsql as $$
begin
  raise exception 'there is no large body with that ticket' using errcode = 'SB022',
    hint = 'A ticket comes from soda.append_body, and lasts ten minutes once no message holds it.';
end $$;
