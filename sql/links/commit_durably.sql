-- The far side acts on what this transaction says, so a crash must not undo it.
create or replace function soda.commit_durably()
returns void language plpgsql as $$
begin
  perform set_config('synchronous_commit', 'on', true) where current_setting('synchronous_commit') = 'off';
end $$;
