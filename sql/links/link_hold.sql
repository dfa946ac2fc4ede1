-- Why nothing may pass over a link, or with null over any. All null if it may.
create or replace function soda.link_hold(link_id int, out reason text, out problem text)
language plpgsql stable security definer as $$
declare
  link soda.link;
  broker soda.broker;
begin
  select * into link from soda.link l where l.id = link_id;
  select * into broker from soda.broker;
  if broker.fingerprint <> soda.fingerprint() then
    reason := 'restored_copy';
    problem := 'This database is a restored or cloned copy.';
  elsif link.behind then
    reason := 'restored_copy';
    problem := format('"%s" has seen more of this database than it remembers, as of a restored or cloned copy, so that link is held.', link.name);
  elsif not broker.enabled then
    reason := 'broker_disabled';
    problem := 'This database''s broker is disabled.';
  elsif exists (select from soda.link f where f.id in (link.id, link.forwarder_id) and f.kind = 'forwarder' and f.secret is null) then
    reason := 'credential_refused';
    problem := 'The forwarder''s credential was the original''s. This database needs one of its own.';
  elsif link_id is not null and link.id is null
    or link.kind = 'peer' and (select p.secret is null from soda.peer p where p.id = link.peer_id)
  then
    reason := 'peer_revoked';
    problem := format('Peer "%s" has been revoked.', link.name);
  end if;
end $$;
