-- False if the post has already joined its key, or never existed.
create or replace function soda.cancel_post(id bigint)
returns boolean language plpgsql security definer as $$
declare
  service text;
begin
  delete from soda.delayed_post d where d.id = cancel_post.id returning d.service into service;
  perform soda.authorize('send', service) where service is not null;
  return service is not null;
end $$;
