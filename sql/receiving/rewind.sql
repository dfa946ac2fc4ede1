-- Says that a message with this old id is receivable again.
create or replace function soda.rewind(queue_id int, message_id bigint)
returns void language plpgsql as $$
begin
  if message_id is not null then
    insert into soda.queue_rewind values (queue_id, message_id);
    perform soda.ring_doorbell(queue_id);
  end if;
end $$;
