select
  status, -- tinyint
  priority, -- tinyint
  queuing_order, -- bigint
  conversation_group_id, -- uniqueidentifier
  conversation_handle, -- uniqueidentifier
  message_sequence_number, -- bigint
  service_name collate "default" as service_name, -- nvarchar(512)
  service_id, -- int
  service_contract_name collate "default" as service_contract_name, -- nvarchar(256)
  service_contract_id, -- int
  message_type_name collate "default" as message_type_name, -- nvarchar(256)
  message_type_id, -- int
  validation, -- nchar(2)
  crossed, -- bit hidden
  message_body, -- varbinary(max) body
  soda.tsql_datetime(message_enqueue_time at time zone 'UTC') as message_enqueue_time -- datetime
from :source m
