import { BEGIN, type Session } from "../database/session.js";
import type { Contract } from "../definitions/contract.js";
import type { MessageType } from "../definitions/message-type.js";
import type { AnyRow } from "../definitions/query.js";
import type { Service } from "../definitions/service.js";
import { SodaError } from "../errors.js";
import { codecFor } from "../validation/body-codec.js";

/** One difference between the definitions and the database. */
interface Change {
  readonly description: string;
  readonly statements: [sql: string, values: unknown[]][];
}

type Stored = Map<string, AnyRow>;

/** Creates or extends what the services need, and says what it did. It never removes anything. */
export async function deploy(session: Session, services: readonly Service[]): Promise<string[]> {
  if (!Array.isArray(services) || !services.every((service) => service?.incoming)) {
    throw new SodaError("invalid_argument", "that is not a list of services", {
      hint: "Pass an array of values made by service().",
    });
  }
  const contracts = [
    ...new Set(services.flatMap((service): Contract[] => [...service.contracts, ...service.uses])),
  ];
  const types = distinctTypes(contracts);
  // Compiles each schema, so that a broken one is refused before it is stored.
  await Promise.all(types.map(codecFor));

  const difference = async (): Promise<Change[]> => {
    const [storedTypes, collections, storedContracts, queues, storedServices] = await Promise.all([
      read(session, "message_types"),
      read(session, "xml_schema_collections"),
      read(session, "contracts"),
      read(session, "queues"),
      read(session, "services"),
    ]);
    return [
      ...types.flatMap((type) => typeChanges(type, storedTypes, collections)),
      ...contracts.flatMap((contract) => contractChanges(contract, storedContracts)),
      ...services.flatMap((service) => serviceChanges(service, queues, storedServices)),
    ];
  };
  if ((await difference()).length === 0) return [];

  await session.script(`${BEGIN}; select pg_advisory_xact_lock(soda.lock_key('catalog', 0))`);
  const changes = await difference();
  await Promise.all(
    changes.flatMap(({ statements }) => statements.map(([sql, values]) => session.query(sql, values))),
  );
  await session.query("commit");
  return changes.map(({ description }) => description);
}

async function read(session: Session, view: string): Promise<Stored> {
  const { rows } = await session.query(`select * from soda.${view}`);
  return new Map(rows.map((row) => [row.name, row]));
}

function distinctTypes(contracts: readonly Contract[]): MessageType[] {
  const byName = new Map<string, MessageType>();
  for (const type of contracts.flatMap(({ initiator, target }) => [...initiator, ...target])) {
    const other = byName.get(type.name) ?? type;
    if (other.validation !== type.validation || other.fingerprint !== type.fingerprint) {
      throw new SodaError("invalid_definition", `two different message types are named "${type.name}"`, {
        hint: "A name means one schema in a database: share one definition, or rename one.",
      });
    }
    byName.set(type.name, type);
  }
  return [...byName.values()];
}

function typeChanges(type: MessageType, stored: Stored, collections: Stored): Change[] {
  const { name, validation, fingerprint = null, xsd = [], jsonSchema } = type;
  const old = stored.get(name);
  if (old?.built_in || (old?.validation === validation && old.fingerprint === fingerprint)) return [];
  const statements = xsd.map((text, i): Change["statements"][number] =>
    i === 0 && !collections.has(name)
      ? ["select soda.create_xml_schema_collection($1, $2)", [name, text]]
      : ["select soda.alter_xml_schema_collection($1, $2, replace => $3)", [name, text, i === 0]],
  );
  const verb = old ? "alter" : "create";
  statements.push([
    `select soda.${verb}_message_type($1, $2, $3, $4, $5)`,
    [name, validation, xsd.length > 0 ? name : null, jsonSchema, fingerprint],
  ]);
  return [{ description: `${verb} message type ${name}`, statements }];
}

function contractChanges({ name, initiator, target }: Contract, stored: Stored): Change[] {
  const old = stored.get(name);
  const sides = [missing(initiator, old?.initiator), missing(target, old?.target)];
  if (sides.flat().length === 0) return [];
  stored.set(name, old ?? {});
  return [change(old ? "extend" : "create", "contract", name, "$2, $3", sides)];
}

function serviceChanges(service: Service, queues: Stored, stored: Stored): Change[] {
  const { name, maxReaders } = service;
  const old = stored.get(name);
  const queue = service.queue ?? old?.queue_name ?? name;
  const oldQueue = queues.get(queue);
  const contracts = missing(service.contracts, old?.contracts);
  const changes = [];
  if (!oldQueue || (maxReaders !== undefined && maxReaders !== oldQueue.max_readers)) {
    changes.push(change(oldQueue ? "alter" : "create", "queue", queue, "max_readers => $2", [maxReaders]));
    queues.set(queue, { max_readers: maxReaders });
  }
  if (!old || contracts.length > 0 || queue !== old.queue_name) {
    const home = queue === old?.queue_name ? null : queue;
    changes.push(change(old ? "alter" : "create", "service", name, "$2, $3", [home, contracts]));
    stored.set(name, { queue_name: queue, contracts });
  }
  return changes;
}

function missing(wanted: readonly { name: string }[], present: readonly string[] = []): string[] {
  return [...new Set(wanted.map(({ name }) => name))].filter((name) => !present.includes(name));
}

function change(verb: string, kind: string, name: string, parameters: string, values: unknown[]): Change {
  return {
    description: `${verb} ${kind} ${name}`,
    statements: [[`select soda.${verb}_${kind}($1, ${parameters})`, [name, ...values]]],
  };
}
