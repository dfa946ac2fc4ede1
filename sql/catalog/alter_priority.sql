-- States the whole rule anew.
create or replace function soda.alter_priority(
  name text,
  level int default 5,
  contract text default null,
  local_service text default null,
  remote_service text default null
) returns void language plpgsql security definer as $$
begin
  perform soda.drop_priority(name);
  perform soda.create_priority(name, level, contract, local_service, remote_service);
end $$;
