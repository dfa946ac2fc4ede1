import { external, externalSteps, type Handler } from "./handlers.js";
import type { MessageType } from "./message-type.js";

/** The names under which the broker's own messages reach handlers. */
const SYSTEM_HANDLERS = ["end", "error", "timer", "dialogTimer"];

type Handlers = Map<string, Handler<unknown, unknown>>;

export function isSystem(name: string): boolean {
  return SYSTEM_HANDLERS.includes(name);
}

/**
 * Checks a service's `on`, whose names are those of the forms that messages are given. The result has
 * each handler under the names of the types that arrive for it.
 */
export function handlersOf(
  on: object | undefined,
  hasBatchHandler: boolean,
  forms: ReadonlyMap<string, MessageType>,
  refuse: (problem: string, hint: string) => void,
): Handlers {
  const given: Handlers = new Map(Object.entries(on ?? {}).filter(([, handler]) => handler !== undefined));
  const handled = [...new Set([...forms.values()].map((form) => form.name))];
  const expected = hasBatchHandler ? [] : handled;
  for (const type of [...forms.keys(), ...handled]) {
    if (isSystem(type))
      refuse(`receives a message type named "${type}"`, "That name is reserved: rename the type.");
    if (on && expected.includes(type) && !given.has(type))
      refuse(`has no handler for "${type}"`, "Add it to on.");
  }
  const handlers: Handlers = new Map();
  for (const [type, handler] of given) {
    if (typeof handler !== "function" || !(isSystem(type) || expected.includes(type))) {
      refuse(
        `cannot use on.${type}`,
        `on takes functions named ${[...expected, ...SYSTEM_HANDLERS].join(", ")}.`,
      );
    }
    if (isSystem(type)) handlers.set(type, handler);
  }
  for (const [type, form] of forms) {
    const handler = given.get(form.name);
    if (handler) handlers.set(type, handler);
  }
  return handlers;
}

/** What cannot be leased in bulk, such as a dialog's message, then runs as any external handler's does. */
export function loosened(handlers: Handlers): Handlers {
  return new Map(
    [...handlers].map(([type, run]) => [
      type,
      isSystem(type) || externalSteps(run) ? run : external({ run }),
    ]),
  );
}
