-- Keeps a copy of each message received from the queue for this long. Null stops, and drops the copies.
create or replace function soda.set_archive(queue text, keep interval)
returns void language plpgsql security definer as $$
declare
  q soda.queue := soda.find_queue(queue);
begin
  perform soda.refuse_built_in('queue', queue, q.built_in), soda.check_timeout(coalesce(keep, '0'));
  update soda.queue x set archive = keep where x.id = q.id;
  delete from soda.archived_message a where a.queue_id = q.id and keep is null;
end $$;
