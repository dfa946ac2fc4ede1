-- Whether SET ROLE would succeed. From PostgreSQL 16, membership is not enough.
create or replace function soda.may_become(member name, role regrole)
returns boolean language sql stable as $$
  select pg_has_role(member, role::oid, case when current_setting('server_version_num')::int < 160000 then 'member' else 'set' end)
$$;
