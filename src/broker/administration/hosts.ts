import { msSince } from "./tally.js";

export interface HostStatus {
  /** The machine's name and the process id. */
  readonly name: string;
  readonly services: string[];
  readonly uptimeMs: number;
}

export const HOSTS = `select name, services, ${msSince("started_at")} as "uptimeMs" from soda.hosts order by started_at`;
