import type { Pool } from "../../database/pool.js";
import { takeCensus } from "./census.js";
import { diagnose } from "./diagnose.js";
import type { HostStatus } from "./hosts.js";
import type { LinkStatus } from "./links.js";
import type { ModuleStatus } from "./modules.js";
import { inSnapshot } from "./snapshot.js";
import { total } from "./tally.js";
import type { Wait } from "./wait.js";

export interface QueueStatus {
  readonly name: string;
  readonly enabled: boolean;
  /** The messages not yet received, and how many of those cannot be received yet. */
  readonly depth: number;
  readonly held: number;
  readonly oldestMs: number | null;
}

export interface Status {
  readonly queues: QueueStatus[];
  readonly hosts: HostStatus[];
  readonly modules: ModuleStatus[];
  readonly links: LinkStatus[];
  /** Empty when nothing waits for more than its turn. */
  readonly waiting: Wait[];
}

export async function status(pool: Pool): Promise<Status> {
  const census = await inSnapshot(pool, takeCensus);
  const queues = census.queues.flatMap(({ name, enabled, builtIn }) => {
    const messages = census.messages.filter(({ queue }) => queue === name);
    const held = messages.filter(({ hold }) => hold !== null);
    const { count: depth, oldestMs } = total(name, messages);
    return builtIn && depth === 0 ? [] : { name, enabled, depth, held: total(name, held).count, oldestMs };
  });
  const { hosts, modules, links } = census;
  return { queues, hosts, modules, links, waiting: diagnose(census) };
}
