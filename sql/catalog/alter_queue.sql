-- Null leaves a setting as it is; an empty procedure or role removes it.
-- Runs as the caller, so that the procedure is looked up in the caller's search_path.
create or replace function soda.alter_queue(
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
declare
  old soda.queue := soda.find_queue(name);
  new soda.queue;
begin
  perform soda.refuse_built_in('queue', name, old.built_in);
  if max_readers not between 0 and 32767 then
    raise exception 'max_readers is %', max_readers using errcode = 'SB001', hint = 'Use 0 to 32767.';
  end if;
  if procedure <> '' then
    procedure := soda.resolve_procedure(procedure);
  end if;
  if execute_as <> '' then
    perform soda.grant_receive(name, execute_as);
  end if;

  update soda.queue q set
    execute_as = case when execute_as is null then q.execute_as else (select r.oid from pg_roles r where r.rolname = execute_as) end,
    disabled_at = case enabled
      when true then null when false then coalesce(q.disabled_at, clock_timestamp()) else q.disabled_at
    end,
    procedure = nullif(coalesce(procedure, q.procedure), ''),
    max_readers = coalesce(max_readers, q.max_readers),
    activation = coalesce(activation, q.activation),
    retention = coalesce(retention, q.retention),
    disable_on_poison = coalesce(disable_on_poison, q.disable_on_poison)
  where q.id = old.id
  returning q.* into new;
  perform soda.check_one_activator(new);

  if new.disable_on_poison and not old.disable_on_poison then
    execute format('create sequence %s minvalue 0', soda.rollback_counter(new.id));
  elsif old.disable_on_poison and not new.disable_on_poison then
    execute format('drop sequence %s', soda.rollback_counter(new.id));
  elsif new.disable_on_poison and enabled then
    perform setval(soda.rollback_counter(new.id), 0);
  end if;

  delete from soda.queue_monitor m where m.queue_id = new.id;
  perform pg_notify('soda', 'upkeep');
end $$;
