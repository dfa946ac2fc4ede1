-- Turns a name that both sides of a link know into an id that is only this link's.
create or replace function soda.link_uuid(link soda.link, name text)
returns uuid language sql stable as $$
  select encode(substr(sha256(link.salt || convert_to(name, 'UTF8')), 1, 16), 'hex')::uuid
$$;
