-- soda.lock_endpoint for a handle that must exist.
create or replace function soda.find_endpoint(wanted uuid, locked uuid default null)
returns soda.endpoint language plpgsql as $$
declare
  e soda.endpoint := soda.lock_endpoint(wanted, locked);
begin
  if wanted is null then
    raise exception 'the conversation handle is null'
      using errcode = 'SB001', hint = 'Pass a handle from soda.begin_dialog or soda.receive. A post has none.';
  elsif e.handle is null or e.link_id is not null then
    raise exception 'there is no dialog with handle %', wanted
      using errcode = 'SB014', hint = 'It may have been ended on both sides, which removes it. Begin a new dialog.';
  elsif not soda.is_owner() then
    perform soda.authorize_service(e.service_id);
  end if;
  return e;
end $$;
