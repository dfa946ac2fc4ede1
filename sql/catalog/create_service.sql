create or replace function soda.create_service(name text, queue text, contracts text[] default '{}')
returns void language plpgsql security definer as $$
#variable_conflict use_variable
declare
  home soda.queue := soda.find_queue(queue);
begin
  perform soda.check_unused_name('service', 'soda.service', name);
  perform soda.refuse_built_in('queue', queue, home.built_in);
  insert into soda.service (name, queue_id) values (name, home.id);
  perform soda.alter_service(name, add_contracts => contracts);
  -- Until this commits, soda.raise_floor does not know the service, and so misses who sends to it.
  perform soda.rewind(home.id, 1);
  perform soda.reroute(name);
end $$;
