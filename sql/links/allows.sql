-- Whether the far side may post to a service, or begin a dialog with it.
create or replace function soda.allows(link soda.link, service text)
returns boolean language plpgsql stable as $$
#variable_conflict use_variable
begin
  return not exists (select from soda.service s where s.name = service collate "C" and s.built_in) and (
    exists (select from soda.peer p where link.kind = 'peer' and p.id = link.peer_id and service = any(p.allow))
    or exists (
      select from soda.route r
      where link.kind = 'route' and r.link_id = link.id and service = any(r.allow) and coalesce(r.expires_at > now(), true)));
end $$;
