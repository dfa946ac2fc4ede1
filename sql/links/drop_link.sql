-- For a database that is gone for good, once no route leads to it.
create or replace function soda.drop_link(link_id int)
returns void language plpgsql security definer as $$
begin
  perform soda.remove_link(l, 'link') from soda.link l where l.id = link_id;
  if not found then
    raise exception 'there is no link %', link_id using errcode = 'SB005', hint = 'soda.links lists them.';
  end if;
end $$;
