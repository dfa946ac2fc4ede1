-- Receivers set a held group's messages aside without its lock. This keeps them off until commit.
create or replace function soda.lock_hold(group_id uuid)
returns void language plpgsql as $$
begin
  perform from soda.group_hold h where h.group_id = $1 for update;
end $$;
