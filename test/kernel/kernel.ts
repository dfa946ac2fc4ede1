import pg from "pg";
import { expect, onTestFinished } from "vitest";
import { eventually, unique, useLab } from "../support/lab.js";

// biome-ignore lint/suspicious/noExplicitAny: rows have whatever columns the statement selects
export type Row = Record<string, any>;
type Query = (sql: string, values: unknown[]) => Promise<{ rows: Row[] }>;
type Named = Record<string, unknown>;

const BROKER = "http://schemas.microsoft.com/SQL/ServiceBroker/";
export const END_DIALOG = `${BROKER}EndDialog`;
export const ERROR = `${BROKER}Error`;
export const DIALOG_TIMER = `${BROKER}DialogTimer`;
export const ADVISORY_LOCKS =
  "select count(*)::int from pg_locks where pid = pg_backend_pid() and locktype = 'advisory'";
export const NO_SUCH_ID = "11111111-1111-4111-8111-111111111111";

/** The kernel's functions on one connection or transaction. Arguments go untyped, like literals in psql. */
export function verbs(query: Query) {
  const rows = async (sql: string, ...values: unknown[]) => (await query(sql, values)).rows;
  const column = async (sql: string, ...values: unknown[]) =>
    (await rows(sql, ...values)).map((row) => Object.values(row)[0]);
  const value = async (sql: string, ...values: unknown[]) => (await column(sql, ...values))[0];
  const invoke = (name: string, positional: unknown[], named: Named = {}) => {
    const labels = [...positional.map(() => ""), ...Object.keys(named).map((label) => `${label} => `)];
    const list = labels.map((label, index) => `${label}$${index + 1}`);
    return rows(`select * from soda.${name}(${list})`, ...positional, ...Object.values(named));
  };
  const call = async (name: string, positional: unknown[] = [], named?: Named) =>
    (await invoke(name, positional, named))[0]?.[name];
  const receive = (queue: string, named?: Named) => invoke("receive", [queue], named);
  const endpoint = async (handle: string) =>
    (await rows("select * from soda.conversation_endpoints where conversation_handle = $1", handle))[0];

  return {
    rows,
    column,
    value,
    call,
    receive,
    endpoint,
    begin: (from: string, to: string, named?: Named): Promise<string> =>
      call("begin_dialog", [from, to], named),
    async send(handle: string, ...bodies: string[]) {
      for (const body of bodies) await call("send", [handle, "DEFAULT", body]);
    },
    async post(service: string, key: string | null, ...bodies: string[]) {
      for (const body of bodies) await call("post", [service, key, "DEFAULT", body]);
    },
    end: (handle: string, named?: Named) => call("end_conversation", [handle], named),
    move: (handle: string, group: string) => call("move_conversation", [handle, group]),
    /** One receive, as `gist`s. */
    take: async (queue: string, named?: Named) => (await receive(queue, named)).map(gist),
    /** Receives until nothing comes. */
    async drain(queue: string) {
      const all: string[] = [];
      for (let got = await receive(queue); got.length > 0; got = await receive(queue))
        all.push(...got.map(gist));
      return all;
    },
    peek: async (queue: string) =>
      (await rows("select * from soda.messages where queue_name = $1 order by queuing_order", queue)).map(
        gist,
      ),
    state: async (handle: string): Promise<string | undefined> => (await endpoint(handle))?.state,
    groupOf: async (handle: string): Promise<string> => (await endpoint(handle))?.conversation_group_id,
    farOf: (handle: string): Promise<string> =>
      value(
        `select far.conversation_handle from soda.conversation_endpoints own
         join soda.conversation_endpoints far using (conversation_id)
         where own.conversation_handle = $1 and far.conversation_handle <> $1`,
        handle,
      ),
    /** Holds the group of the queue's message with this body, as a host does when its handler fails. */
    hold: (queue: string, body: string, reason = "parked", delay: string | null = null): Promise<string> =>
      value(
        `select soda.hold_group($1, conversation_group_id, queuing_order, $3, $4, 3, 0, 'it broke')
         from soda.messages where queue_name = $1 and message_body = convert_to($2, 'UTF8')`,
        ...[queue, body, reason, delay],
      ),
    /** Receivers do this every 100 ms. It takes two looks to pass an id while anyone is sending. */
    async raiseFloor(queue: string): Promise<bigint> {
      for (let look = 0; look < 3; look++)
        await rows("select soda.raise_floor(h) from soda.queue_head h where h.name = $1", queue);
      return BigInt(await value("select floor_id from soda.queue_head where name = $1", queue));
    },
  };
}

export type Verbs = ReturnType<typeof verbs>;

/** A message in a word: its text, or what kind of system message it is. */
export function gist({ message_type_name: type, message_body: body }: Row): string {
  if (type === ERROR) return `Error ${/<Code>(.*)<\/Code>/.exec(String(body))?.[1]}`;
  return type.startsWith(BROKER) ? type.slice(BROKER.length) : String(body);
}

/** Every kernel error has a SQLSTATE and says what to do next. */
export async function refused(attempt: Promise<unknown>, sqlstate: string): Promise<void> {
  const error = await attempt.then(
    () => ({}),
    (thrown) => thrown.cause ?? thrown,
  );
  expect({ code: error.code, hint: error.hint, message: error.message }).toEqual({
    code: sqlstate,
    hint: expect.stringMatching(/\w/),
    message: expect.any(String),
  });
}

/** Tables that hold definitions. Any other table must be empty once its dialogs are over. */
const CATALOG = `broker xml_schema_collection message_type contract contract_message_type queue queue_floor
  service service_contract priority_rule`.split(/\s+/);

export function useKernel() {
  const lab = useLab();
  const db = verbs((sql, values) => lab.admin.query(sql, values));
  const transaction = <T>(work: (tx: Verbs) => Promise<T>) =>
    lab.admin.transaction((tx) => work(verbs((sql, values) => tx.query(sql, values))));

  /** A service on a queue of the same name. */
  async function service(contracts = ["DEFAULT"], queueOptions: Named = {}, name = unique("service")) {
    await db.call("create_queue", [name], queueOptions);
    await db.call("create_service", [name, name, contracts]);
    return name;
  }

  /** A dialog that both sides know, with nothing queued. */
  async function open(from: string, to: string, named?: Named) {
    const initiator = await db.begin(from, to, named);
    await db.send(initiator, "hello");
    const target = await db.farOf(initiator);
    await db.receive(to, { conversation: target });
    return { initiator, target };
  }

  async function rowCounts(): Promise<Record<string, number>> {
    const tables = await db.column(
      "select tablename from pg_tables where schemaname = 'soda' and tablename <> all($1)",
      CATALOG,
    );
    const counts = tables.map((table) => `(select count(*)::int from soda.${table}) as ${table}`);
    return (await db.rows(`select ${counts}`))[0] as Row;
  }

  return {
    ...db,
    lab,
    transaction,
    service,
    open,
    async rolledBack<T>(work: (tx: Verbs) => Promise<T>): Promise<T> {
      const rollback = new Error("roll back");
      let result!: T;
      await transaction(async (tx) => {
        result = await work(tx);
        throw rollback;
      }).catch((error) => {
        if (error !== rollback) throw error;
      });
      return result;
    },
    /** Two new services with an open dialog. */
    async dialog(named?: Named) {
      const [client, server] = [await service(), await service()];
      return { client, server, ...(await open(client, server, named)) };
    },
    /** A message type, and a contract of the same name on which either side sends it or DEFAULT. */
    async typed(options: Named) {
      const name = unique("Type");
      await db.call("create_message_type", [name], options);
      await db.call("create_contract", [name, [name, "DEFAULT"], [name, "DEFAULT"]]);
      return name;
    },
    async host() {
      const host = await lab.connect();
      await host.start([]);
      return host;
    },
    /** Returns a function that gives the tables that have grown since, and by how many rows. */
    async watchRows() {
      const before = await rowCounts();
      return async () => {
        // These are notes for the next receiver, who removes them.
        await db.rows("select soda.raise_floor(h) from soda.queue_head h");
        const growth = Object.entries(await rowCounts()).map(
          ([table, count]) => [table, count - (before[table] ?? 0)] as const,
        );
        return Object.fromEntries(growth.filter(([, added]) => added > 0));
      };
    },
    /** A connection of its own, in a transaction unless `start` is null. PostgreSQL only. */
    async session(start: string | null = "begin") {
      const client = new pg.Client((lab.database.options as { url: string }).url);
      await client.connect();
      const own = verbs((sql, values) => client.query(sql, values));
      const pid = await own.value("select pg_backend_pid()");
      // If the test failed, the session may be waiting, and is then ended along with the database.
      client.on("error", () => {});
      onTestFinished(() => client.end());
      if (start) await client.query(start);
      return {
        ...own,
        client,
        commit: async () => expect((await client.query("commit")).command).toBe("COMMIT"),
        rollback: () => client.query("rollback"),
        untilBlocked: () =>
          eventually(() => db.value("select cardinality(pg_blocking_pids($1)) > 0", pid)).toBe(true),
        untilSleeping: () =>
          eventually(() => db.value("select wait_event from pg_stat_activity where pid = $1", pid)).toBe(
            "PgSleep",
          ),
      };
    },
  };
}
