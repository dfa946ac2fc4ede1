-- False while another transaction has it, so that the host tries again.
create or replace function soda.fire_subscription(id bigint, source text, info text, row_count bigint)
returns boolean language plpgsql security definer as $$
#variable_conflict use_variable
begin
  perform soda.authorize_watch();
  perform soda.notify_subscriber(x.id, source, info, row_count) from (
    select s.id from soda.query_subscription s
    where s.id = id and soda.may_rerun(s.role, s.personal, soda.caller()) for update skip locked) x;
  return found or not exists (select from soda.query_subscription s where s.id = id);
end $$;
