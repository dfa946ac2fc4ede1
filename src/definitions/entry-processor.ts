import { SodaError } from "../errors.js";
import { contract } from "./contract.js";
import type { Duration } from "./duration.js";
import type { EntryProcessor, ValueSchema } from "./maps.js";
import { checkName, messageType } from "./message-type.js";
import { checkOptionNames, type OptionNames } from "./options.js";
import { service } from "./service.js";
import type { Settings } from "./settings.js";

/** An entry, as a processor sees it. What it sets is stored when it returns. */
export interface MapEntry<Value = unknown, Input = Value> {
  readonly key: string;
  /** Undefined if there is no such entry. Changing it in place stores nothing. */
  readonly value: Value | undefined;
  set(value: Input, options?: { ttl?: Duration | undefined }): void;
  delete(): void;
}

export interface Processing<Value = unknown, Input = Value, Argument = unknown, Result = unknown> {
  map: string;
  schema?: ValueSchema<Value, Input> | undefined;
  /** Checks what callers pass. */
  argument?: ValueSchema<Argument> | undefined;
  /** Called again if another write came between, so it should do nothing but compute. It returns JSON, or nothing. */
  run(entry: MapEntry<Value, Input>, argument: Argument): Result | Promise<Result>;
  /** Combines two results, in any order and grouping. It runs on the hosts and in the caller. */
  reduce?: ((a: Result, b: Result) => Result) | undefined;
}

export const ProcessEntries = messageType("SodaProcessEntries", "json");
const Processed = messageType("SodaEntriesProcessed", "json");
const EntryProcessing = contract("SodaEntryProcessing", { initiator: [ProcessEntries], target: [Processed] });

/** The method of a map that does the work. A shared symbol, since a module may use another copy of this package. */
export const PROCESS = Symbol.for("pg-soda.process");

type Definition<Value, Input, Argument, Result> = Processing<Value, Input, Argument, Result> &
  Pick<Settings, "queue" | "maxReaders" | "deadline">;

const OPTIONS: OptionNames<Definition<unknown, unknown, unknown, unknown>> = {
  map: true,
  schema: true,
  argument: true,
  run: true,
  reduce: true,
  queue: true,
  maxReaders: true,
  deadline: true,
};

/** Code that runs on a host, beside a map's store. It is a service of its name, and is deployed and started like one. */
export function entryProcessor<Value = unknown, Input = Value, Argument = undefined, Result = unknown>(
  name: string,
  definition: Definition<Value, Input, Argument, Result> & { reduce: object },
): EntryProcessor<Argument, Result, true>;
export function entryProcessor<Value = unknown, Input = Value, Argument = undefined, Result = unknown>(
  name: string,
  definition: Definition<Value, Input, Argument, Result>,
): EntryProcessor<Argument, Result, false>;
export function entryProcessor(
  name: string,
  definition: Definition<unknown, unknown, unknown, unknown>,
): EntryProcessor {
  checkName("entry processor", name);
  checkOptionNames(`entry processor "${name}"`, definition, OPTIONS);
  const { map, schema: _schema, argument: _argument, run, reduce, ...settings } = definition ?? {};
  checkName("map", map);
  if (typeof run !== "function" || typeof (reduce ?? run) !== "function")
    throw new SodaError(
      "invalid_definition",
      `entry processor "${name}" has a run or a reduce that is no function`,
      {
        hint: "Give it run(entry, argument), and if you like reduce(a, b).",
      },
    );
  const processing = service(name, {
    ...settings,
    contracts: [EntryProcessing],
    on: {
      async SodaProcessEntries({ body }, ctx) {
        const target = ctx.map(map) as unknown as { [PROCESS](...args: unknown[]): Promise<unknown> };
        await ctx.reply(Processed, await target[PROCESS](definition, body, ctx.signal));
      },
    },
  });
  return Object.freeze({ ...processing, map, reduce });
}
