create or replace function soda.raise_unknown_group(group_id uuid)
returns void language plpgsql as $$
begin
  raise exception 'there is no conversation group % here', group_id
    using errcode = 'SB015', hint = 'A group belongs to one queue, and goes when its last dialog ends.';
end $$;
