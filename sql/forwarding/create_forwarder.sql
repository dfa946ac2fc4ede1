-- A database that hosts here dial, to leave and collect envelopes for others.
create or replace function soda.create_forwarder(name text, address text, credential text, mirror_address text default null)
returns void language plpgsql security definer as $$
#variable_conflict use_variable
declare
  link_id int;
  taken text;
begin
  perform soda.check_unused_name('forwarder', 'soda.forwarders', name);
  if strpos(name, '/') > 0 then
    raise exception 'a forwarder''s name cannot hold a slash' using errcode = 'SB001', hint = 'Choose another name.';
  end if;
  link_id := soda.hold_credential('forwarder', name, credential);
  taken := (select l.name from soda.link l where l.id = link_id and l.name <> name);
  perform soda.refuse_in_use('credential of forwarder', name, 'forwarder', taken);
  perform soda.alter_forwarder(name, coalesce(address, ''), null, mirror_address);
end $$;
