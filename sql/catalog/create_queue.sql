-- Runs as the caller, for soda.alter_queue's reason.
create or replace function soda.create_queue(
  name text,
  enabled boolean default null,
  procedure text default null,
  max_readers int default null,
  activation boolean default null,
  retention boolean default null,
  disable_on_poison boolean default null,
  execute_as text default null
) returns void language plpgsql as $$
#variable_conflict use_variable
begin
  perform soda.check_unused_name('queue', 'soda.queue', name);
  if name like '#%' then
    raise exception 'queue name "%" starts with #', name
      using errcode = 'SB001', hint = 'There are no temporary queues: remove the #.';
  end if;
  with created as (
    insert into soda.queue (name, levels) select name, q.levels from soda.queue q where q.name = 'soda/requests' returning id
  )
  insert into soda.queue_floor (queue_id, raised_at) select c.id, clock_timestamp() from created c;
  perform soda.alter_queue(name, enabled, procedure, max_readers, activation, retention, disable_on_poison, execute_as);
end $$;
