-- Derived from both rows, because neither side may write the other's.
create or replace function soda.endpoint_state(e soda.endpoint, far soda.endpoint)
returns text language sql as $$
  select case
    when e.ended then case when not e.far_opened or not far.ended then 'DO' else 'CD' end
    when e.errored or far.ended_with_error then 'ER'
    when far.ended then 'DI'
    when e.expires_at <= clock_timestamp() then 'ER'
    when e.started then 'CO'
    else 'SO'
  end
$$;
