create or replace function soda.check_dialog_name(group_id uuid, name text)
returns void language plpgsql as $$
#variable_conflict use_variable
begin
  perform soda.check_name('dialog', name);
  if exists (select from soda.endpoint e where e.group_id = group_id and not e.ended and e.name = name collate "C") then
    raise exception 'conversation group % already has an open dialog named "%"', group_id, name
      using errcode = 'SB002', hint = 'End that dialog first, or choose another name.';
  end if;
end $$;
