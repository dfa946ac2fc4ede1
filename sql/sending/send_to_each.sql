create or replace function soda.send_to_each(handles uuid[], message_type text, bodies bytea[])
returns void language plpgsql as $$
declare
  handle uuid;
begin
  if handles is null or exists (select from unnest(handles) h group by h having count(*) > 1) then
    raise exception 'the list of conversation handles is null or repeats one'
      using errcode = 'SB001', hint = 'List each handle once.';
  end if;
  -- Sorted, so that two senders to the same dialogs lock them in the same order.
  for handle in select unnest(handles) order by 1 loop
    perform soda.send_many(handle, message_type, bodies);
  end loop;
end $$;
