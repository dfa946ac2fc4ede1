import type { Pool } from "../../database/pool.js";
import { scalar } from "../channel.js";
import type { Census } from "./census.js";
import { total } from "./tally.js";
import { type Wait, wait } from "./wait.js";
import { shellWord, shortHash } from "./wording.js";

/** A module that is stored in the database. */
export interface ModuleStatus {
  readonly name: string;
  /** The version that hosts are to run. */
  readonly hash: string;
  readonly services: string[];
  readonly procedures: string[];
  readonly memoryMegabytes: number;
  readonly maxBlockMs: number;
  readonly hosts: ModuleHost[];
}

export interface ModuleHost {
  readonly name: string;
  /** The version that it runs, and the process that runs it. Both are null while none is up. */
  readonly running: string | null;
  readonly pid: number | null;
  /** How often the process of that version has ended unasked. */
  readonly restarts: number;
  /** Why the module's current version last ended there, or could not start. */
  readonly error: string | null;
}

export const MODULES = `
  select m.name, m.hash, m.services, m.procedures, m.memory_mb as "memoryMegabytes",
    (extract(epoch from m.max_block) * 1000)::int as "maxBlockMs",
    array(
      select json_build_object('name', h.host, 'running', h.running, 'pid', h.pid, 'restarts', h.restarts,
        'error', case when h.wanted = m.hash then h.error end)
      from soda.module_hosts h where h.module = m.name order by h.host) as hosts
  from soda.modules m order by m.name`;

export async function inspectModules(pool: Pool): Promise<ModuleStatus[]> {
  return JSON.parse(await scalar(pool.query(`select coalesce(json_agg(r), '[]')::text from (${MODULES}) r`)));
}

/** Reported even when nothing waits, since a deploy has not taken effect. */
export function diagnoseModules({ modules, messages }: Census): Wait[] {
  return modules.flatMap(({ name, hash, services, hosts }) => {
    const isServed = hosts.some(({ running }) => running !== null);
    const stuck = messages.filter(
      ({ service, hold }) => !isServed && hold === null && services.includes(service ?? ""),
    );
    return hosts
      .filter(({ running, error }) => running !== hash && error !== null)
      .map((host) => {
        const instead = host.running === null ? "" : `, which goes on with ${shortHash(host.running)}`;
        const summary = `version ${shortHash(hash)} of module "${name}" is not running on ${host.name}${instead}: ${host.error}`;
        const fix = `The host keeps trying. Deploy a fix, or: soda module rollback ${shellWord(name)}`;
        return wait("module_failed", total(null, stuck), summary, fix);
      });
  });
}
