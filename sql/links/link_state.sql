-- All that this side knows of a link's lanes. Every envelope carries it: see docs/wire-format.md.
create or replace function soda.link_state(link_id int, out state text, out expects_news boolean, out has_messages boolean)
language plpgsql stable security definer as $$
#variable_conflict use_variable
declare
  link soda.link := (select l from soda.link l where l.id = link_id);
  sent json;
begin
  select coalesce(json_agg(json_build_object('lane', l.name, 'acknowledged', l.acknowledged, 'token', l.acknowledged_token,
      'forwarded', soda.handed_over(link, l), 'round', l.round) order by l.name), '[]'),
    link.asks is not null or coalesce(bool_or(l.packed > l.acknowledged), false)
  into sent, expects_news from soda.outbound_lane l where l.link_id = link_id;
  has_messages := link.asks is null and exists (select from soda.with_work(array[link_id], null));
  state := json_build_object('asks', link.asks, 'answers', link.answers, 'sent', sent, 'received', array(
    select json_build_object('lane', l.name, 'number', l.received, 'token', l.token, 'packedAt', l.packed_at,
      'topId', l.top_id, 'uploads', l.uploads, 'rejected', l.rejected, 'missedRound', l.missed_round,
      'waits', l.waits and soda.allows(link, l.name) and not exists (select from soda.service s where s.name = l.name))
    from soda.inbound_lane l where l.link_id = link_id order by l.name));
end $$;
