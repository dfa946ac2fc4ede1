-- Says that this copy is another database. What it was exchanging belongs to the original, and so do
-- the credentials that it gave out. Its routes stay.
create or replace function soda.new_identity()
returns uuid language plpgsql security definer as $$
declare
  why constant text := 'This database was given a new identity.';
  broker_id uuid;
begin
  perform soda.lock_links();
  perform soda.clear_link(l.id, -9719, why) from (select id from soda.link union all select 0) l;
  update soda.route r set link_id = null where r.link_id in (select l.id from soda.link l where l.kind = 'peer');
  delete from soda.link l where l.kind = 'peer';
  delete from soda.peer;
  update soda.link l set behind = false, asks = null, answers = null;
  update soda.broker b set id = gen_random_uuid(), fingerprint = soda.fingerprint() returning b.id into broker_id;
  perform soda.announce_links();
  return broker_id;
end $$;
