-- Why a function's result may change with no change to a table that is known. Null if it cannot.
create or replace function soda.refuse_function(f pg_proc)
returns text language sql stable as $$
  select case
    when f.provolatile = 'i' or f.oid >= 16384 and f.prosqlbody is not null then null
    when f.oid >= 16384 then format('nothing says which tables %s reads', f.oid::regprocedure)
    when f.provolatile = 'v' then format('%s is volatile', f.oid::regprocedure)
    -- Other stable built-ins depend only on settings such as the time zone.
    when f.proname ~ '^(now$|(statement|transaction)_timestamp$)' or f.proname = 'age' and f.pronargs = 1
      then format('%s changes with time', f.oid::regprocedure)
    when f.proname ~ '^(pg_(?!typeof$|column_size$|input_)|txid_|has_.*_privilege$|to_reg|enum_(first|last|range)$|mxid_|inet_(client|server))|_to_xml|_description$'
      then format('%s reads the state of the server', f.oid::regprocedure)
  end
$$;
