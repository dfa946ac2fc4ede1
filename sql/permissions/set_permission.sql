create or replace function soda.set_permission(verb text, object text, role_name text, granted boolean)
returns void language plpgsql security definer as $$
#variable_conflict use_variable
declare
  grantee regrole := (select r.oid from pg_roles r where r.rolname = role_name);
begin
  if grantee is null then
    raise exception 'role "%" does not exist', role_name using errcode = 'SB005', hint = 'Create the role first.';
  end if;
  if verb in ('publish', 'subscribe') then
    perform soda.check_topic(object, is_pattern => true);
  else
    perform soda.check_name('service or queue', object);
  end if;
  if verb = 'receive' and granted then
    perform soda.refuse_built_in('queue', object, (soda.find_queue(object)).built_in);
  end if;
  -- Concurrent GRANTs on one object fail instead of waiting.
  perform pg_advisory_xact_lock(soda.lock_key('catalog', 0));
  -- A dropped role leaves its number, which another role may have after a restore.
  delete from soda.permission p where not exists (select from pg_roles r where r.oid = p.grantee);
  -- A restore without privileges opens every function, this one too, to whoever is let into the schema.
  if has_function_privilege('public', 'soda.set_permission(text, text, text, boolean)', 'execute') then
    revoke all on all functions in schema soda from public;
  end if;
  if granted then
    insert into soda.permission values (verb, object, grantee) on conflict do nothing;
  else
    delete from soda.permission p where p.verb = verb and p.object = object and p.grantee = grantee;
    -- A misspelt name must not pass for a grant that has been taken away.
    if not found and verb = 'send' then
      perform soda.require_service(object);
    elsif not found and verb = 'receive' then
      perform soda.find_queue(object);
    end if;
  end if;
  perform soda.sync_privileges(grantee);
end $$;
