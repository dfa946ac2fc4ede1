import { decode } from "../broker/received.js";
import type { BodyOut, MessageType } from "../definitions/message-type.js";
import { nameOf } from "../definitions/name-of.js";
import { checkCall } from "../definitions/options.js";
import type { Queryable } from "../definitions/query.js";

/** A message whose send has committed, whether or not it has been received since. */
export interface Sent<Type = MessageType> {
  readonly to: string;
  readonly key: string | undefined;
  readonly body: BodyOut<Type>;
}

export interface SentFilter {
  to?: { readonly name: string } | string;
  key?: string;
}

// A message that is put back keeps its id, so the log remembers ids even when it is cleared.
// One that waited for its service arrives with a new id, and is known by its place in the dialog.
export const RECORD_SENDS = `
  create schema soda_testing;
  create table soda_testing.sent (
    id bigint primary key, service text, message_type_id int, key text, body bytea, handle uuid, sequence bigint,
    cleared boolean default false, unique (handle, sequence));
  create function soda_testing.record() returns trigger language plpgsql as $$
  begin
    if tg_table_name = 'message' then
      insert into soda_testing.sent
      values (new.id, (select name from soda.service where id = new.service_id), new.message_type_id, new.key,
        soda.body_of(new.body, new.headers), new.handle, new.sequence)
      on conflict do nothing;
    else
      insert into soda_testing.sent
      values (nextval('soda.message_id'), new.to_service, new.message_type_id, null, new.body,
        (select far_handle from soda.endpoint where handle = new.handle), new.sequence)
      on conflict do nothing;
    end if;
    return null;
  end $$;
  create trigger record after insert on soda.message for each row execute function soda_testing.record();
  create trigger record after insert on soda.transmission for each row execute function soda_testing.record()`;

export const CLEAR_SENT = "update soda_testing.sent set cleared = true";

const SENT = `
  select s.service, s.key, s.body from soda_testing.sent s join soda.message_type t on t.id = s.message_type_id
  where not s.cleared and t.name = $1 and (s.service = $2 or $2 is null) and (s.key = $3 or $3 is null)
  order by s.id`;

export async function sent<Type extends MessageType>(
  database: Queryable,
  type: Type,
  filter: SentFilter,
): Promise<Sent<Type>[]> {
  checkCall("the filter", filter, { to: true, key: true });
  const { to, key } = filter;
  const { rows } = await database.query(SENT, [type.name, to && nameOf(to), key]);
  return Promise.all(
    rows.map(async (row) => ({
      to: row.service,
      key: row.key ?? undefined,
      body: (await decode({ type: type.name, wire: row.body }, type, database)) as BodyOut<Type>,
    })),
  );
}
