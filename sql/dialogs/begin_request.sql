-- Begins a dialog for a caller that has no service of its own, and sends its one message.
create or replace function soda.begin_request(
  patience interval, service text, contract text, message_type text, bodies bytea[], fingerprint text
) returns uuid language plpgsql security definer as $$
declare
  target soda.service := soda.find_service(service);
  request uuid := soda.begin_dialog('soda/requests', target.name, contract);
begin
  update soda.endpoint e set abandon_at = clock_timestamp() + patience where e.handle = request;
  perform soda.send_many(request, message_type, bodies, fingerprint);
  return request;
end $$;
