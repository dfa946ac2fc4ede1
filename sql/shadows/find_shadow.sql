-- All null unless this link has such a dialog.
create or replace function soda.find_shadow(link soda.link, conversation_id uuid, is_initiator boolean)
returns soda.endpoint language plpgsql as $$
declare
  wanted uuid := soda.link_uuid(link, conversation_id::text || is_initiator);
  shadow soda.endpoint;
begin
  select * into shadow from soda.endpoint e where e.handle = wanted;
  return shadow;
end $$;
