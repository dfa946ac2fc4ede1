// A named queue for each account. The write and the job's completion commit apart: at least once.
import { Logger, makeWorkerUtils, run } from "graphile-worker";
import { applyOn } from "../support/ledger.mjs";
import { createPool } from "../support/tools.mjs";

const logger = new Logger(() => (level, text) => {
  if (level === "error") console.error(`graphile-worker: ${text}`);
});
const queueOf = ({ account }) => `account-${account}`;

export async function open({ url }, { workers = 1, localQueue, pollMs = 500 }) {
  const pgPool = createPool(url, Math.max(16, workers + 2));
  pgPool.on("error", console.error);
  pgPool.on("connect", (client) => client.on("error", console.error));
  const utils = await makeWorkerUtils({ pgPool, logger });
  await utils.migrate();

  // Order is by run_at, so each job of a call gets its own, in the past.
  let clock = Date.now() - 86_400_000;
  const jobOf = (payload) => ({
    identifier: "apply",
    payload,
    queueName: queueOf(payload),
    runAt: new Date(clock++),
  });
  const batchDelay = localQueue ? 0 : -1;
  const worker = {
    concurrentJobs: workers,
    pollInterval: pollMs,
    localQueue: { size: localQueue ?? -1 },
    completeJobBatchDelay: batchDelay,
    failJobBatchDelay: batchDelay,
  };

  return {
    unacknowledged: "graphile_worker._private_jobs",
    send: (body) => utils.addJob("apply", body, { queueName: queueOf(body) }),
    sendMany: (bodies) => utils.addJobs(bodies.map(jobOf)),
    async consume(onStart) {
      const apply = async (body) => {
        onStart(body);
        await applyOn(pgPool, body);
      };
      const quiet = { logger, noHandleSignals: true, parsedCronItems: [] };
      await run({ pgPool, taskList: { apply }, preset: { worker }, ...quiet });
    },
  };
}
