create or replace view soda.permissions as
select p.verb, p.object, pg_get_userbyid(p.grantee) as role from soda.permission p;
