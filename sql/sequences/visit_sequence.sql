-- How a sequence stands, and with a number, that message. No row if it is unknown to this owner. It keeps the sequence
-- from expiring, and waits for no lock.
create or replace function soda.visit_sequence(id uuid, owner bytea, number bigint)
returns table (state text, offer text, accepted bigint, is_sent boolean, turn text, method text, outcome text)
language plpgsql security definer as $$
#variable_conflict use_variable
begin
  -- The || is as in soda.lock_sequence.
  update soda.web_sequence s set expires_at = soda.sequence_expiry(s.ends_at)
  where s.id = (
    select x.id from soda.web_sequence x
    where x.id = id and x.owner = owner and x.state || '' in ('open', 'closed') and x.expires_at > now()
      and x.expires_at < soda.sequence_expiry(x.ends_at)
    for no key update skip locked);
  return query
  select s.state, s.offer::text collate "default", soda.last_accepted(s), s.ticket is not null, soda.turn_of(s, number),
    a.method, a.outcome
  from soda.web_sequence s left join soda.sequence_answer a on a.sequence_id = s.id and a.number = number
  where s.id = id and s.owner = owner and s.expires_at > now() and s.state <> 'terminated';
end $$;
