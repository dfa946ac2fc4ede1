-- Posts a change, and leaves the application its lastval(), though a message draws an id. That reads the session's
-- own copy of the sequence last drawn from, which setval changes unless told `false`.
create or replace function soda.send_change(service text, message_type text, key text, body bytea)
returns void language plpgsql strict as $$
declare
  value bigint;
  done text;
begin
  begin
    value := lastval();
  exception when object_not_in_prerequisite_state or insufficient_privilege then
    null;
  end;
  done := soda.deliver_change(service, message_type, key, body);
  if value is not null then
    done := nextval('soda.lastval');
    done := setval('soda.lastval', value);
    -- Any role may read this sequence, as lastval() requires.
    done := setval('soda.lastval', 0, false);
  end if;
end $$;
