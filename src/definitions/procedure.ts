import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec";
import type { Pool } from "pg";
import { SodaError } from "../errors.js";
import type { Contract } from "./contract.js";
import { type Duration, toMs } from "./duration.js";
import type { Context, HandlerTransaction } from "./handlers.js";
import { checkName, type JsonSchema, type MessageType, messageType } from "./message-type.js";
import { checkOptionNames, type OptionNames } from "./options.js";
import type { Service } from "./service.js";
import { isStandard } from "./standard-schema.js";

/** Who is calling, as proved by a key, a token or a certificate. */
export interface Caller {
  /** The key's name, or the token's subject. */
  readonly name: string;
  /** Set for a token. */
  readonly issuer?: string | undefined;
  readonly claims?: Readonly<Record<string, unknown>> | undefined;
  /** The database role that the call runs as. Undefined for the host's own. */
  readonly role?: string | undefined;
}

type Taken<Schema> = Schema extends StandardSchemaV1
  ? StandardSchemaV1.InferInput<Schema>
  : Schema extends JsonSchema<infer Body>
    ? Body
    : unknown;
type Given<Schema> = Schema extends StandardSchemaV1 ? StandardSchemaV1.InferOutput<Schema> : Taken<Schema>;

type Own<Db, Otherwise> = [Db] extends [never] ? Otherwise : Db;

/** A handler's `ctx`, less what concerns a message. The group's part is there if the procedure has a service. */
export type ProcedureContext<Of = undefined, Db = never> = {
  readonly caller: Caller | undefined;
} & (Of extends Service<
  infer Offered extends Contract,
  infer Used extends Contract,
  infer State,
  infer StateInput,
  infer ServiceDb
>
  ? Omit<
      Context<{ offered: Offered; used: Used; state: State; stateInput: StateInput; db: Own<Db, ServiceDb> }>,
      "reply" | "end" | "attempt"
    >
  : HandlerTransaction<Own<Db, undefined>>);

export interface Procedure<Input = never, Output = unknown> {
  readonly name: string;
  readonly description: string | undefined;
  readonly input: MessageType;
  /** Checks a result that `outputFilter` has not. */
  readonly output: MessageType;
  /** What it makes of the result is sent, so a field that it does not name stays private. */
  readonly outputFilter: StandardSchemaV1 | undefined;
  readonly outputSchema: object | undefined;
  readonly service: Service | undefined;
  readonly key: ((input: never, caller: Caller | undefined) => string) | undefined;
  readonly db: ((client: Pool) => unknown) | undefined;
  readonly deadlineMs: number | undefined;
  readonly run: (input: never, ctx: never) => unknown;
  /** For the compiler only: never set. */
  readonly types?: { readonly input: (input: Input) => void; readonly output: Output };
}

const OPTIONS: OptionNames<Parameters<typeof procedure>[1]> = {
  description: true,
  input: true,
  output: true,
  service: true,
  key: true,
  db: true,
  deadline: true,
  run: true,
};

/** Code that runs in one transaction when it is called, and answers its caller. */
export function procedure<
  In extends object | undefined = undefined,
  Out extends object | undefined = undefined,
  Of extends Service | undefined = undefined,
  Db = never,
>(
  name: string,
  definition: {
    description?: string;
    /** A schema of an object, whose fields are the arguments. */
    input?: In;
    output?: Out;
    /** Runs it in a new conversation group of this service, whose handlers then get its replies and timers. */
    service?: Of;
    /** Runs it in the group of this key of the service instead, which it locks as a handler would. */
    key?: (input: Given<In>, caller: Caller | undefined) => string;
    /** As for a service. The default is the service's. */
    db?: (client: Pool) => Db;
    /** The default is the endpoint's timeout. */
    deadline?: Duration;
    run(input: Given<In>, ctx: ProcedureContext<Of, Db>): Taken<Out> | Promise<Taken<Out>>;
  },
): Procedure<Taken<In>, Given<Out>> {
  checkName("procedure", name);
  checkOptionNames(`procedure "${name}"`, definition, OPTIONS);
  const { description, input, output, service, key, db, deadline, run } = definition ?? {};
  const refuse = (problem: string, hint: string) => {
    throw new SodaError("invalid_definition", `procedure "${name}" ${problem}`, { hint });
  };
  if (typeof run !== "function") refuse("has no run function", "Give it run(input, ctx).");
  if (service !== undefined && !service?.incoming)
    refuse("has a service that is not one", "Pass the value that service() returned.");
  if (key && !service) refuse("has a key but no service", "A key names a group of a service: give both.");

  const typeOf = (side: string, schema: object | undefined) =>
    schema ? messageType(`${side} of ${name}`.slice(0, 128), schema) : messageType(side, "json");
  const outputFilter = isStandard(output) ? output : undefined;
  const types = {
    input: typeOf("input", input ?? { type: "object", properties: {}, additionalProperties: false }),
    output: typeOf("output", outputFilter ? undefined : output),
  };
  if (!Object.values(types).every(({ validation }) => validation.startsWith("json")))
    refuse("has a schema that is not for JSON", "Pass a Standard Schema or a JSON Schema.");
  if (((types.input.jsonSchema as { type?: unknown } | undefined)?.type ?? "object") !== "object")
    refuse(
      "has an input that is not an object",
      "Name each argument, as in z.object({ amount: z.number() }).",
    );

  return Object.freeze({
    name,
    description,
    ...types,
    outputFilter,
    outputSchema: outputFilter ? exportOutput(outputFilter) : types.output.jsonSchema,
    service,
    key,
    db,
    deadlineMs: deadline === undefined ? undefined : Math.min(toMs(deadline, "deadline"), 2 ** 31 - 1),
    run,
  });
}

/** Only for descriptions, so what JSON Schema cannot say is left open. */
function exportOutput(schema: StandardSchemaV1): object | undefined {
  return (schema["~standard"] as Partial<StandardJSONSchemaV1.Props>).jsonSchema?.output({
    target: "draft-2020-12",
    libraryOptions: { unrepresentable: "any" },
  });
}
