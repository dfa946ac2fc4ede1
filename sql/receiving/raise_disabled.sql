create or replace function soda.raise_disabled(queue text)
returns void language plpgsql as $$
begin
  raise exception 'queue "%" is disabled', queue
    using errcode = 'SB040', hint = format('Enable it: select soda.alter_queue(%L, enabled => true).', queue);
end $$;
