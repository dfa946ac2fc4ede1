-- At most `messages` reach the queue's handlers in any `period`, across all processes. Null removes it.
create or replace function soda.set_rate_limit(queue text, messages int, period interval default '1 second')
returns void language plpgsql security definer as $$
declare
  q soda.queue := soda.find_queue(queue);
begin
  perform soda.refuse_built_in('queue', queue, q.built_in);
  if messages is not null and (messages between 1 and 100000 and period > '0') is not true then
    raise exception 'the rate limit is % in %', messages, period
      using errcode = 'SB001', hint = 'Allow 1 to 100000 messages, in a period above zero.';
  end if;
  update soda.queue x set rate_limit = messages, rate_period = case when messages is not null then period end
  where x.id = q.id;
  -- Spent tokens stay spent, or changing the limit would let a burst through.
  with old as (delete from soda.rate_token t where t.queue_id = q.id returning t.free_at - q.rate_period + period as free_at)
  insert into soda.rate_token
  select q.id, t.free_at
  from (select free_at from old union all select '-infinity' from generate_series(1, messages)) t
  order by t.free_at desc limit coalesce(messages, 0);
end $$;
