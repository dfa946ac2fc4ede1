import { Database } from "./database/database.js";
import { type Location, openEngine } from "./database/engine.js";
import { migrate } from "./database/migrate.js";
import { checkCount } from "./definitions/count.js";
import { checkOptionNames, type OptionNames } from "./definitions/options.js";
import { SodaError } from "./errors.js";
import { Broker, type BrokerOptions } from "./host/broker.js";
import { type Log, logToStderr } from "./log.js";
import { loadTracing } from "./tracing.js";

export type { BridgeStatus } from "./broker/administration/bridges.js";
export type { HeldGroup } from "./broker/administration/holds.js";
export type { HostStatus } from "./broker/administration/hosts.js";
export type { LinkStatus } from "./broker/administration/links.js";
export type { ModuleHost, ModuleStatus } from "./broker/administration/modules.js";
export type { PeekedMessage, PeekOptions } from "./broker/administration/peek.js";
export type { GroupSelector, ResolvedGroup } from "./broker/administration/resolve.js";
export type { QueueStatus, Status } from "./broker/administration/status.js";
export type { Wait, WaitReason } from "./broker/administration/wait.js";
export type { DeployOptions } from "./broker/deploy.js";
export type { RelatedDialogOptions } from "./broker/dialog.js";
export { type CompareOptions, compareDescriptions, type Disagreement } from "./broker/discovery/compare.js";
export type {
  ContractDescription,
  DescribeOptions,
  Description,
  ServiceDescription,
  TypeDescription,
} from "./broker/discovery/describe.js";
export type { ReceivedFrom, ReceiveOptions } from "./broker/receive.js";
export { RequestError } from "./broker/requests.js";
export type { ScheduleOptions } from "./broker/schedules.js";
export type { Transaction } from "./broker/transaction.js";
export { type About, type Concept, concept } from "./definitions/about.js";
export {
  type Change,
  type CheckedBody,
  type Claims,
  checkedIn,
  claimPatch,
  type Patch,
  type PathOptions,
  type PayloadObserver,
  type PutOptions,
  type Ticket,
} from "./definitions/claims.js";
export { type Contract, contract } from "./definitions/contract.js";
export type { Definition } from "./definitions/definition.js";
export type { Delivery } from "./definitions/delivery.js";
export type { Duration } from "./definitions/duration.js";
export { type Endpoint, type EndpointOptions, endpoint } from "./definitions/endpoint.js";
export { entryProcessor, type MapEntry } from "./definitions/entry-processor.js";
export {
  type BatchContext,
  type Context,
  type ContextOf,
  external,
  type LooseContext,
  type Parked,
} from "./definitions/handlers.js";
export { type Mapping, type MappingOptions, mapping, type XmlTree } from "./definitions/mapping.js";
export {
  type DatabaseMap,
  type EntryProcessor,
  type GridMap,
  type MapChange,
  type MapOptions,
  mapChange,
  type Observation,
  type RedisMap,
  type RedisMapOptions,
  type WriteBehindOptions,
} from "./definitions/maps.js";
export {
  type BodyIn,
  type BodyOut,
  type BodySource,
  jsonSchema,
  type LargeBody,
  type MessageType,
  messageType,
  type XmlType,
} from "./definitions/message-type.js";
export type * from "./definitions/messaging.js";
export {
  QueryNotification,
  QueryNotifications,
  type RowChange,
  rowChange,
} from "./definitions/notifications.js";
export { ProblemError } from "./definitions/problem.js";
export { type Caller, type Procedure, type ProcedureContext, procedure } from "./definitions/procedure.js";
export type { Protocol } from "./definitions/protocol.js";
export type { QueryResult } from "./definitions/query.js";
export { type Service, service } from "./definitions/service.js";
export { stateQuery } from "./definitions/state.js";
export type * from "./definitions/topics.js";
export { PermanentError, RetryAfter } from "./definitions/verdicts.js";
export { type ErrorCode, SodaError } from "./errors.js";
export type { BridgeOptions } from "./host/bridges.js";
export type { Broker, StartOptions } from "./host/broker.js";
export type { ServeModulesOptions } from "./host/modules.js";
export type { Log, LogEntry } from "./log.js";
export type { DeployModuleOptions, Deployment, ModuleVersion } from "./modules/store.js";
export type { ListenOptions } from "./net/server.js";
export type { TlsOptions } from "./net/tls.js";
export type { Follow, FollowOptions } from "./runtime/live/follower.js";
export type { Flushed, FlushOptions } from "./transport/flush.js";
export type { TsqlError } from "./tsql/errors.js";
export type { ResultSet, TsqlOutput } from "./tsql/run/output.js";
export type { TsqlSession } from "./tsql/session.js";
export type { AsyncTriggerOptions } from "./watch/async-triggers.js";
export type { CacheOptions } from "./watch/cache.js";
export type { Watch, WatchOptions } from "./watch/watch.js";

export interface ConnectOptions extends Location, BrokerOptions {
  /** False only checks the schema, and leaves installing or upgrading it to `soda migrate`. */
  migrate?: boolean | undefined;
  /** The most connections for this process's own calls. Calls on the broker inside `transaction` get as many again. */
  connections?: number | undefined;
  /** The most connections for all of this process's readers together. */
  readerConnections?: number | undefined;
  /** Gets handlers' failures and background trouble. The default writes to standard error. */
  log?: Log | undefined;
}

const OPTIONS: OptionNames<ConnectOptions> = {
  url: true,
  dataDir: true,
  migrate: true,
  connections: true,
  readerConnections: true,
  log: true,
  tls: true,
  cacheMegabytes: true,
};
const TLS_OPTIONS: OptionNames<ConnectOptions["tls"]> = { cert: true, key: true, ca: true };

/** Opens `url` or `dataDir`. With neither: `DATABASE_URL`, or else the embedded engine in `.soda/`. */
export async function connect(options: ConnectOptions = {}): Promise<Broker> {
  if (typeof options !== "object" || options === null)
    throw new SodaError("invalid_argument", "connect() takes an object", {
      hint: "Pass { url } or { dataDir }.",
    });
  checkOptionNames("connect()", options, OPTIONS, "invalid_argument");
  checkOptionNames("tls", options.tls, TLS_OPTIONS, "invalid_argument");
  const { connections = 10, readerConnections = 32, log = logToStderr } = options;
  // Either would otherwise come to light only when it mattered: at the first failure, or the next upgrade.
  if (typeof log !== "function" || typeof (options.migrate ?? true) !== "boolean") {
    throw new SodaError("invalid_argument", "connect() takes a function as log, and a boolean as migrate", {
      hint: "To use a logger, write log: ({ level, message }) => logger[level](message).",
    });
  }
  checkCount(connections, "connections");
  checkCount(readerConnections, "readerConnections");
  await loadTracing();
  const database = new Database(await openEngine(options), log, { connections, readerConnections });
  try {
    const migration = await database.clients.use((session) =>
      migrate(session, { checkOnly: options.migrate === false }),
    );
    return new Broker(database, migration, options);
  } catch (error) {
    await database.close(1_000);
    throw error;
  }
}
