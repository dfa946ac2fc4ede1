-- False if the post has already joined its key, or never existed.
create or replace function soda.cancel_post(id bigint)
returns boolean language plpgsql security definer as $$
declare
  service_id int;
begin
  delete from soda.delayed_post d where d.id = cancel_post.id returning d.service_id into service_id;
  perform soda.authorize('send', s.name) from soda.service s where s.id = service_id;
  return service_id is not null;
end $$;
