-- A role with any permission may call what clients and hosts call, and read the views. Each of those
-- checks the permission itself. A role with none may not even see into the schema.
create or replace function soda.sync_privileges(grantee regrole)
returns void language plpgsql as $$
declare
  client_functions constant name[] := '{
    post, post_many, post_many_once, post_later, cancel_post, first_use, first_uses, set_schedule, drop_schedule,
    begin_dialog, send, send_many, try_send, send_all, end_conversation, move_conversation, begin_conversation_timer,
    find_dialog, begin_request, collect_replies, receive, peek, peek_discarded, get_conversation_group, append_body, read_body,
    group_of_key, group_state, set_group_state, set_group_timer, current_group, current_key, retry, discard, replay,
    claim, put_back, hold_group, extend_hold, resume, acquit, abort, arm_doorbell, disarm_doorbell,
    launch, reserve_launch, land, note_activation, survey, report_host, report_counts, fire_timers, upkeep, expire,
    unchecked_messages, record_checks, due_schedules, advance_schedule, lease_links, undelivered,
    get_transmission_status, partition_of, why_unrouted, link_lanes, link_hold, is_in_use, fingerprint, error_body, xml_text,
    authorize_watch, query_inputs, prepare_query, query_tree, trace_tree, tree_ids, refuse_function, refuse_query,
    table_family, describe_family, signatures, query_results, read_changes, tend_watches, known_inputs,
    subscribe_query, add_subscription, renew_subscription, cancel_subscription, may_rerun, caller, is_subscriber,
    serve_subscriptions, read_subscriptions, fire_subscription,
    one_set, publish, publish_many, subscribe, unsubscribe, follow, unfollow, renew_followers,
    publish_many_once, first_publication, first_publications,
    body_of, shared_body, is_suspended, lease_posts, settle_lease,
    enter_key, lease_message, change_lease, end_call,
    may, open_map, read_map, write_map, scan_map, split_map, read_map_changes, tend_maps, map_duties, record_map_generation,
    map_get, map_put, map_delete, map_compare_and_set, map_entries, map_ttl_ms, mask_map_value, unmasked,
    protocol_status, concepts_under, find_services,
    lease_messages, lease_bridges, bridge_hold,
    modules_to_run, read_module, report_modules,
    put_payload, append_payload, create_payload, keep_payload, open_payload, read_extents, read_payload, filters_without, index_payload,
    patch_payload, payload_patches, subscribe_payload, check_in_payload, is_checked_in, checked_in_body, payload_format,
    send_to_each, one_body, to_bodies, refuse_null_body, queue_of, lock_key, slot_key, endpoint_state, rollbacks, visible_queues}';
begin
  if not exists (select from pg_roles r where r.oid = grantee and r.rolname <> current_user) then
    return;
  elsif not exists (select from soda.permission p where p.grantee = sync_privileges.grantee) then
    execute format(
      'revoke all on all functions in schema soda from %1$s; revoke all on all tables in schema soda from %1$s; '
      'revoke all on schema soda from %1$s', grantee);
    return;
  end if;
  execute format('grant usage on schema soda to %1$s; grant execute on function %2$s to %1$s; grant select on %3$s to %1$s',
    grantee,
    (select string_agg(p.oid::regprocedure::text, ', ') from pg_proc p
      where p.pronamespace = 'soda'::regnamespace and (p.proname = any(client_functions) or p.proname ^@ 'tsql_')),
    (select string_agg(c.oid::regclass::text, ', ') from pg_class c
      where c.relnamespace = 'soda'::regnamespace
        and (c.relkind = 'v' and c.relname not in ('taken', 'queue_head', 'floor') or c.relname in ('broker', 'deployed_setting'))));
end $$;
