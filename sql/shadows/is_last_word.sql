create or replace function soda.is_last_word(message_type text)
returns boolean language sql immutable as $$
  select message_type in (
    'http://schemas.microsoft.com/SQL/ServiceBroker/EndDialog', 'http://schemas.microsoft.com/SQL/ServiceBroker/Error')
$$;
