create or replace function soda.system_type(short_name text)
returns soda.message_type language sql stable as $$
  select soda.find_message_type('http://schemas.microsoft.com/SQL/ServiceBroker/' || short_name)
$$;
