create or replace function soda.drop_async_trigger(name text)
returns void language plpgsql security definer set client_min_messages = warning as $$
declare
  dropped int;
begin
  delete from soda.async_trigger a where a.name = drop_async_trigger.name collate "C" returning a.id into dropped;
  if not found then
    perform soda.raise_unknown('trigger', 'soda.async_trigger', name);
  end if;
  execute format('drop function if exists %1$s(), %1$s_reader(), %1$s_counter() cascade', 'soda.async_trigger_' || dropped);
end $$;
