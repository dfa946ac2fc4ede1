-- For a write that an asynchronous trigger could not send, or not safely.
create or replace function soda.refuse_write(trigger_name text, table_id oid, operation text)
returns void language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
  if operation = 'TRUNCATE' then
    -- A detached partition keeps the triggers for statements, but sends nothing.
    if not exists (
      select from soda.async_trigger a, pg_trigger t
      where a.name = trigger_name collate "C" and t.tgrelid = table_id and t.tgname = '!soda_async_' || a.id)
    then
      return;
    end if;
    raise exception 'TRUNCATE of % would delete rows without trigger "%" sending them', table_id::regclass, trigger_name
      using errcode = 'SB170', hint = 'Use DELETE, or drop the trigger first with soda.drop_async_trigger.';
  end if;
  raise exception '% has an owner with fewer rights than when trigger "%" was created', table_id::regclass, trigger_name
    using errcode = 'SB170', hint = 'Create the trigger again.';
end $$;
