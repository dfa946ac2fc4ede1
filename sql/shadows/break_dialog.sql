-- Gives both sides of a dialog over a link an Error.
create or replace function soda.break_dialog(shadow soda.endpoint, code int, description text)
returns void language plpgsql as $$
begin
  perform soda.deliver_system(shadow, code, description), soda.close_shadow(shadow, code, description);
end $$;
