-- Runs a query with the caller's rights, and has a service told once when its result is no longer
-- `rows`. The same request again renews the subscription, and with a zero timeout cancels it.
create or replace function soda.subscribe_query(
  query text,
  parameters text[],
  service text,
  timeout interval default '5 days',
  message text default '',
  tables text[] default null,
  out id bigint,
  out rows json
) language plpgsql as $$
declare
  inputs jsonb := soda.query_inputs(query, tables);
  result record;
begin
  if (inputs -> 'readsSettings')::boolean and tables is null then
    perform soda.refuse_query('it reads a setting of this session, which a host does not have', 'Pass the value as a parameter.');
  end if;
  result := soda.query_result(query, parameters, (inputs -> 'ordered')::boolean);
  rows := result.rows;
  id := soda.add_subscription(query, coalesce(parameters, '{}'), tables,
    (select jsonb_object_agg(s, current_setting(s))
      from unnest('{search_path,TimeZone,DateStyle,IntervalStyle,extra_float_digits,bytea_output}'::text[]) s),
    (inputs -> 'personal')::boolean, service, message, timeout, result.digest, result.row_count);
end $$;
