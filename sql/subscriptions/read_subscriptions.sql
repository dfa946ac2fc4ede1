create or replace function soda.read_subscriptions(ids bigint[])
returns table (id text, query text, parameters text[], tables text[], settings jsonb, digest bytea)
language sql stable security definer as $$
  select s.id::text, s.query, s.parameters, s.tables, s.settings, s.digest from soda.query_subscription s
  where s.id = any(ids) and soda.may_rerun(s.role, s.personal, soda.caller())
$$;
