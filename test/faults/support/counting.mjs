// Definitions that tests share with their child processes.
import { contract, messageType, service } from "../../../dist/index.js";

export const Count = messageType("Count", "json");
const Counts = contract("Counts", { initiator: [Count] });

export function counter(name, handler, settings = {}) {
  return service(name, { contracts: [Counts], on: { Count: handler }, ...settings });
}

/** Writes to the table of `useJournal`. */
export function journalling(name) {
  return ({ key, body }, ctx) =>
    ctx.query("insert into journal (service, key, n) values ($1, $2, $3)", [name, key, body]);
}
