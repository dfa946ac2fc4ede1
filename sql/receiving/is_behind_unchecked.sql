create or replace function soda.is_behind_unchecked(handle uuid, group_id uuid, sequence bigint, id bigint)
returns boolean language plpgsql stable as $$
#variable_conflict use_variable
begin
  return coalesce(sequence, 0) >= 0 and coalesce(id > (
    select m.id from soda.message m
    where coalesce(m.handle, m.group_id) = coalesce(handle, group_id) and m.hold = 'u'
    order by m.id limit 1), false);
end $$;
