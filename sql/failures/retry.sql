-- Gives a held group's failed message a fresh set of attempts, in its old place.
create or replace function soda.retry(conversation_group uuid)
returns void language plpgsql security definer as $$
declare
  failed record := soda.resolve_hold(conversation_group);
begin
  update soda.message m set attempts = 0, interruptions = 0 where m.ctid = failed.message_row;
end $$;
