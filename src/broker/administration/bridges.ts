import type { Queryable } from "../../definitions/query.js";
import type { Census } from "./census.js";
import { total } from "./tally.js";
import { BACKLOG_MS, RECONNECT, SERVE, type Wait, wait } from "./wait.js";
import { shellWord } from "./wording.js";

/** A bridge to another AMQP broker. */
export interface BridgeStatus {
  readonly name: string;
  readonly address: string;
  readonly username: string | null;
  readonly fromService: string | null;
  readonly toAddress: string | null;
  readonly fromAddress: string | null;
  readonly toService: string | null;
  readonly toTopic: string | null;
  readonly messageType: string | null;
  readonly state:
    | "connected"
    | "connecting"
    | "stalled"
    | "paused"
    | "no_host"
    | "restored_copy"
    | "broker_disabled";
  readonly host: string | null;
  /** Why it is stalled. */
  readonly problem: string | null;
}

export const BRIDGES = `
  select name, address, username, from_service as "fromService", to_address as "toAddress", from_address as "fromAddress",
    to_service as "toService", to_topic as "toTopic", message_type as "messageType", state, host, problem
  from soda.bridges order by name`;

export const SET_BRIDGE = "select soda.set_bridge($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)";

export async function inspectBridges(from: Queryable): Promise<BridgeStatus[]> {
  return (await from.query(BRIDGES, [])).rows;
}

/** Reported even when nothing waits here, since messages may wait on the other broker. */
export function diagnoseBridges({ bridges, messages }: Census): Wait[] {
  return bridges.flatMap(({ name, address, fromService, state, problem }) => {
    const stuck = messages.filter(({ service, hold }) => hold === null && service === fromService);
    const tally = { ...total(stuck[0]?.queue ?? null, stuck), service: fromService };
    const bridge = `bridge "${name}" to ${address}`;
    if (state === "no_host")
      return wait(
        "no_host",
        tally,
        `${bridge} has no host`,
        `${SERVE}, connected as the owner of the soda schema`,
      );
    if (state === "restored_copy" || state === "broker_disabled") {
      const cause = state === "restored_copy" ? " is a restored or cloned copy" : "'s broker is disabled";
      return wait(state, tally, `${bridge} is held, since this database${cause}`, RECONNECT[state]);
    }
    if (state === "paused")
      return wait("bridge_paused", tally, `${bridge} is paused`, `soda bridge resume ${shellWord(name)}`);
    if (state !== "stalled") {
      const fix = "The other broker takes them slowly, or gives no credit: see its limits and alarms.";
      return (tally.oldestMs ?? 0) < BACKLOG_MS ? [] : wait("backlog", tally, `${bridge} is behind`, fix);
    }
    const fix = `Its host keeps trying. Remove the cause, or correct the bridge: soda bridge set ${shellWord(name)} ...`;
    return wait("bridge_stalled", tally, `${bridge} is stalled: ${problem}`, fix);
  });
}
