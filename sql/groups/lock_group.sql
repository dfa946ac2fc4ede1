create or replace function soda.lock_group(group_id uuid)
returns void language plpgsql as $$
begin
  if soda.is_post_group(group_id) then
    perform pg_advisory_xact_lock(uuid_hash_extended(group_id, 0));
  else
    perform from soda.conversation_group g where g.id = group_id for no key update;
  end if;
end $$;
