-- A null body is usually a bug in the expression that built it. To send none, leave it out.
create or replace function soda.refuse_null_body(message_type text)
returns void language plpgsql stable security definer as $$
begin
  if (select t.validation from soda.message_type t where t.name = message_type collate "C") is distinct from 'empty' then
    raise exception 'the body for message type "%" is null', message_type
      using errcode = 'SB022', hint = 'Pass a body, or leave the argument out to send none.';
  end if;
end $$;
