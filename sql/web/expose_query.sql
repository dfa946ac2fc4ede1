-- `parameters` names $1, $2 and so on. `tables` is as for a watch. Runs as the caller, to check the query.
create or replace function soda.expose_query(
  endpoint text, name text, query text, parameters text[] default '{}', tables text[] default null
) returns void language plpgsql as $$
begin
  perform soda.check_path_name('a parameter', p) from unnest(parameters) p;
  if coalesce(btrim(query), '') = '' then
    raise exception 'query "%" has no text', name using errcode = 'SB001', hint = 'Pass one SELECT.';
  end if;
  perform soda.check_exposed_query(name, query, coalesce(parameters, '{}'));
  perform soda.add_exposure(endpoint, 'query', name,
    json_build_object('sql', query, 'parameters', coalesce(parameters, '{}'), 'tables', tables));
end $$;
