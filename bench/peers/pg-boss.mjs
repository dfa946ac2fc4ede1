// Strict order for each key, with the write in the transaction that completes the job.
import { PgBoss } from "pg-boss";
import { APPLY, byAccount, valuesOf } from "../support/ledger.mjs";

export async function open({ url }, { batch = 1, workers = 1, notify = false, fetchAgain = true }) {
  const boss = new PgBoss({
    connectionString: url,
    max: 16,
    pipeline: batch > 1,
    useListenNotify: notify,
    schedule: false,
    openTelemetry: { enabled: false },
  });
  boss.on("error", (error) => console.error(`pg-boss: ${error.message}`));
  await boss.start();
  await boss.createQueue("ledger", { policy: "key_strict_fifo", partition: true, notify });

  // The jobs of one insert are ordered by id, so random ids would shuffle them.
  let jobs = 0;
  const jobOf = (data) => ({
    id: `00000000-0000-4000-8000-${String(jobs++).padStart(12, "0")}`,
    singletonKey: String(data.account),
    data,
  });

  async function startWorker(onStart) {
    const options = {
      batchSize: batch,
      transactional: true,
      burstWhenBatchFull: true,
      pollingIntervalSeconds: 0.5,
      notifyPollingIntervalSeconds: 0.5,
    };
    const worker = await boss.work("ledger", options, async (taken, tx) => {
      const writes = byAccount(taken.map(({ data }) => data)).map((body) => {
        onStart(body);
        return tx.executeSql(APPLY, valuesOf(body));
      });
      await Promise.all(writes);
      // It would otherwise sleep after any batch that was not full.
      if (fetchAgain) boss.notifyWorker(worker);
    });
  }

  return {
    unacknowledged: "pgboss.job where name = 'ledger' and state <> 'completed'",
    send: (body) => boss.send("ledger", body, { singletonKey: String(body.account) }),
    sendMany: (bodies) => boss.insert("ledger", bodies.map(jobOf)),
    async consume(onStart) {
      for (let n = 0; n < workers; n++) await startWorker(onStart);
    },
  };
}
