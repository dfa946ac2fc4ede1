-- Stores a post that joins its key when it is due. Returns the id that soda.cancel_post takes.
create or replace function soda.post_later(
  service text, key text, message_type text, body bytea, due_at timestamptz, fingerprint text default null,
  properties jsonb default null
) returns bigint language plpgsql security definer as $$
#variable_conflict use_variable
declare
  checked record := soda.check_posts(service, array[key], message_type, fingerprint);
  id bigint := nextval('soda.message_id');
begin
  if due_at is null or not isfinite(due_at) then
    raise exception 'the due time is %', due_at using errcode = 'SB001', hint = 'Pass a time, such as now() + interval ''1 hour''.';
  end if;
  insert into soda.delayed_post
  values (id, due_at, service, message_type, checked.hold, key, (soda.check_bodies(checked.sent_type, array[body], fingerprint))[1],
    (soda.to_headers(array[properties], 1))[1]);
  return id;
end $$;

create or replace function soda.post_later(
  service text, key text, message_type text, body text, due_at timestamptz, properties jsonb default null
) returns bigint language sql as $$
  select soda.post_later(service, key, message_type, convert_to(body, 'UTF8'), due_at, null, properties)
$$;

create or replace function soda.post_later(
  service text, key text, message_type text, body jsonb, due_at timestamptz, properties jsonb default null
) returns bigint language sql as $$ select soda.post_later(service, key, message_type, body::text, due_at, properties) $$;

create or replace function soda.post_later(
  service text, key text, message_type text, body json, due_at timestamptz, properties jsonb default null
) returns bigint language sql as $$ select soda.post_later(service, key, message_type, body::text, due_at, properties) $$;
