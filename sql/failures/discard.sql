-- Moves a held group's failed message to soda.discarded_messages, and lets the rest go on.
create or replace function soda.discard(conversation_group uuid)
returns void language plpgsql security definer as $$
declare
  failed record := soda.resolve_hold(conversation_group);
  m soda.message;
begin
  select * into m from soda.message x where x.ctid = failed.message_row;
  perform soda.keep_discarded(array[failed.message_row], 'discarded', failed.error);
  if m.handle is null and m.contract_id is null then
    perform soda.spend_group_timer(conversation_group, m.body);
  elsif m.message_type_id in ((soda.system_type('EndDialog')).id, (soda.system_type('Error')).id) then
    -- Nothing else would ever prompt this side to end.
    perform soda.keep_discarded(array(select x.ctid from soda.message x where x.handle = m.handle), 'discarded', failed.error);
    perform soda.end_conversation(m.handle);
  end if;
end $$;
