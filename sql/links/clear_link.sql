-- Gives up on all that a locked link carries. Its dialogs get an Error, and its messages are kept.
create or replace function soda.clear_link(link_id int, code int, why text)
returns void language plpgsql as $$
#variable_conflict use_variable
declare
  messages soda.outgoing[];
begin
  perform soda.close_shadow(e, code, why) from soda.endpoint e where e.link_id = link_id;
  for messages in delete from soda.parcel p where p.link_id = link_id returning p.messages loop
    perform soda.keep_undelivered(messages, 'undeliverable', why || ' It may have arrived before that.');
  end loop;
  for messages in delete from soda.outgoing o where o.link_id = link_id returning array[o] loop
    perform soda.keep_undelivered(messages, 'undeliverable', why);
  end loop;
  delete from soda.outbound_lane l where l.link_id = link_id;
  delete from soda.inbound_lane l where l.link_id = link_id;
  delete from soda.inbound_body b where b.link_id = link_id;
end $$;
