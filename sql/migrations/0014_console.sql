-- A browser that has signed in to the console, or a one-time link that has not been opened yet.
create table soda.console_session (
  -- Of its secret, whose prefix says which of the two it is.
  hash bytea primary key,
  -- The key that opened it, and that key's hash at the time. Both are null for a link and its session.
  key_id uuid,
  key_hash bytea,
  expires_at timestamptz not null
);

-- A dialog that has ended leaves no endpoints, so its archived messages must say whose they were.
alter table soda.archived_message add conversation_id uuid, add from_service text, add from_initiator boolean;
create index archived_message_group on soda.archived_message (group_id, id);
create index archived_message_conversation on soda.archived_message (conversation_id, id) where conversation_id is not null;
create index discarded_message_group on soda.discarded_message (group_id, id);
create index discarded_message_newest on soda.discarded_message (coalesce(queue_name, service_name), discarded_at, id);
