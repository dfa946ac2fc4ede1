import { Counter, collectDefaultMetrics, Gauge, Registry } from "prom-client";
import type { QueueActivity } from "../broker/administration/activity.js";
import { type Status, status } from "../broker/administration/status.js";
import type { Pool } from "../database/pool.js";
import { SharedRun } from "../runtime/shared-run.js";

type Sample = readonly [labels: Record<string, string>, value: number];

interface Metric {
  readonly help: string;
  readonly samples: (queues: QueueActivity[], status: Status) => Sample[];
}

const byQueue = (value: (queue: QueueActivity) => number) => (queues: QueueActivity[]) =>
  queues.map((queue): Sample => [{ queue: queue.name }, value(queue)]);

/** Those of the whole database, which are the same on every host. */
const METRICS: Record<string, Metric> = {
  soda_queue_depth: { help: "Messages not yet received.", samples: byQueue(({ depth }) => depth) },
  soda_queue_held: { help: "Messages that cannot be received yet.", samples: byQueue(({ held }) => held) },
  soda_queue_oldest_age_seconds: {
    help: "The age of the oldest message.",
    samples: byQueue(({ oldestMs }) => (oldestMs ?? 0) / 1000),
  },
  soda_messages_handled_total: {
    help: "Messages that hosts have handled.",
    samples: byQueue(({ handled }) => handled),
  },
  soda_attempts_failed_total: { help: "Attempts that failed.", samples: byQueue(({ failed }) => failed) },
  soda_handling_seconds_total: {
    help: "Time spent in handlers.",
    samples: byQueue(({ handlingSeconds }) => handlingSeconds),
  },
  soda_waiting: {
    help: "What soda status counts for each reason.",
    samples: (_, { waiting }) =>
      waiting.map(({ queue, reason, count }) => [{ queue: queue ?? "", reason }, count]),
  },
  soda_link_up: {
    help: "Whether messages can pass to another database.",
    samples: (_, { links }) =>
      links.map(({ id, name, reason }) => [{ link: name, id: `${id}` }, reason ? 0 : 1]),
  },
  soda_hosts: { help: "Processes that run.", samples: (_, { hosts }) => [[{}, hosts.length]] },
};

/** Not from soda.queue_activity, which would count the messages that the status has just counted. */
const TOTALS = `
  select q.name, c.handled::float8, c.failed::float8, c.handling_seconds as "handlingSeconds"
  from soda.queue_count c join soda.queue q on q.id = c.queue_id`;
const NO_TOTALS = { handled: 0, failed: 0, handlingSeconds: 0 };

const ofProcess = new Registry();
collectDefaultMetrics({ register: ofProcess, prefix: "soda_" });
// Gauges that are named like counters. Each is the sum of the one without that ending.
for (const kind of ["handles", "requests", "resources"])
  ofProcess.removeSingleMetric(`soda_nodejs_active_${kind}_total`);

/** What Prometheus scrapes. */
export class Metrics {
  readonly contentType = ofProcess.contentType;
  /** Counting a long queue takes a while, so scrapes that overlap share one count. */
  readonly #scrape = new SharedRun(() => this.#collect());

  constructor(private readonly pool: Pool) {}

  text(): Promise<string> {
    return this.#scrape.next();
  }

  async #collect(): Promise<string> {
    const found = await status(this.pool);
    const totals = new Map((await this.pool.query(TOTALS)).rows.map((row) => [row.name, row]));
    const queues = found.queues.map((queue) => ({ ...queue, ...(totals.get(queue.name) ?? NO_TOTALS) }));
    const registry = new Registry();
    for (const [name, { help, samples }] of Object.entries(METRICS)) {
      const values = samples(queues, found);
      // With no labels it would be given a sample of 0, which says that a link is down.
      if (!values[0]) continue;
      const settings = { name, help, labelNames: Object.keys(values[0][0]), registers: [registry] };
      const metric = name.endsWith("_total") ? new Counter(settings) : new Gauge(settings);
      for (const [labels, value] of values) metric.inc(labels, value);
    }
    return Registry.merge([registry, ofProcess]).metrics();
  }
}
