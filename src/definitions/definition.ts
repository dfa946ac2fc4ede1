import { SodaError } from "../errors.js";
import { type Endpoint, isProcedure } from "./endpoint.js";
import type { Procedure } from "./procedure.js";
import type { Service } from "./service.js";

/** What can be deployed and started. */
export type Definition = Service | Procedure | Endpoint;

/** By its shape, because a module may use another copy of this package. */
export function isDefinition(value: unknown): value is Definition {
  return isService(value) || isProcedure(value) || isEndpoint(value);
}

/** The procedures include those that the endpoints expose. */
export function byKind(definitions: readonly Definition[]) {
  if (!Array.isArray(definitions) || !definitions.every(isDefinition)) {
    throw new SodaError("invalid_argument", "that is not a list of services", {
      hint: "Pass an array of values made by service(), procedure() or endpoint().",
    });
  }
  const endpoints = definitions.filter(isEndpoint);
  const exposed = endpoints.flatMap((endpoint) => endpoint.procedures);
  const services = definitions.filter(isService);
  // A service may be declared many times, but only one of two sets of handlers could run.
  distinct(
    "services with handlers",
    services.filter(({ hasHandlers }) => hasHandlers),
  );
  return {
    services,
    procedures: distinct("procedures", [...definitions.filter(isProcedure), ...exposed]),
    endpoints: distinct("endpoints", endpoints),
  };
}

function isService(value: unknown): value is Service {
  return Object(value).incoming instanceof Map;
}

function isEndpoint(value: unknown): value is Endpoint {
  const { exposures, fingerprint } = Object(value);
  return Array.isArray(exposures) && typeof fingerprint === "string";
}

function distinct<T extends Definition>(kind: string, definitions: T[]): T[] {
  const byName = new Map(definitions.map((definition) => [definition.name, definition]));
  const twin = definitions.find((definition) => byName.get(definition.name) !== definition);
  if (!twin) return [...byName.values()];
  throw new SodaError("invalid_definition", `two ${kind} are named "${twin.name}"`, { hint: "Rename one." });
}
