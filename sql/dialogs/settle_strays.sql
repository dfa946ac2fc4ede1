-- A sender takes no lock of the receiver's, so its message can land after the receiver has ended or
-- moved the dialog. Whoever meets such a message drops it or sends it after the dialog.
create or replace function soda.settle_strays(handle uuid)
returns void language plpgsql as $$
#variable_conflict use_variable
declare
  e soda.endpoint;
  far soda.endpoint;
begin
  select * into e from soda.endpoint x where x.handle = handle;
  if not e.ended then
    if soda.try_lock_group(e.group_id) then
      perform soda.refile(handle, (soda.lock_endpoint(handle)).group_id);
    end if;
    return;
  end if;

  delete from soda.message m
  where m.ctid = any(array(select x.ctid from soda.message x where x.handle = handle for update skip locked));
  -- Two sides that end at once each see the other open, and both rows stay.
  select * into far from soda.endpoint x where x.handle = e.far_handle;
  if soda.endpoint_state(e, far) = 'CD' then
    if soda.try_lock_stray(e.conversation_id) then
      perform soda.remove_endpoint(e.handle, e.far_handle);
    end if;
  end if;
end $$;
