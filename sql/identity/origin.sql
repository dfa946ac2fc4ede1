-- soda.fingerprint for each send, which cannot afford to read the control file.
create or replace function soda.origin()
returns int language sql as $$
  select hashtext('soda.broker'::regclass::oid || coalesce(
    nullif(current_setting('soda.origin', true), ''), set_config('soda.origin', soda.fingerprint(), false)))
$$;
