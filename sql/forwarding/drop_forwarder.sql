create or replace function soda.drop_forwarder(name text)
returns void language plpgsql security definer as $$
begin
  perform soda.remove_link(soda.find_forwarder(name), 'forwarder');
end $$;
