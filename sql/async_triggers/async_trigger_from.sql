-- A definition as its trigger's function keeps it. Immutable, so that a session reads it once, and not for each row.
create or replace function soda.async_trigger_from(definition jsonb)
returns soda.async_trigger language plpgsql immutable set search_path = pg_catalog, pg_temp as $$
begin
  return jsonb_populate_record(null::soda.async_trigger, definition);
end $$;
