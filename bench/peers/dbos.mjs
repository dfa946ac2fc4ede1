// A workflow for each message, on a queue that runs one at a time for each account.
import { DBOS } from "@dbos-inc/dbos-sdk";
import {
  initializeDataSourceSchemaPG,
  registerDataSource,
  runTransaction,
} from "@dbos-inc/dbos-sdk/datasource";
import { enqueueWorkflows, prepareEnqueuedWorkflow } from "@dbos-inc/dbos-sdk/eventreceiver";
import { applyOn } from "../support/ledger.mjs";
import { createPool, inTransaction } from "../support/tools.mjs";

// Twice as fast as DBOS.startWorkflow.
const SEND = {
  name: "send",
  text: "select dbos.enqueue_workflow('apply', 'ledger', array[$1::json], queue_partition_key => $2)",
};
const RECORD_STEP = {
  name: "step",
  text: "insert into dbos.transaction_completion (workflow_id, function_num) values ($1, $2) on conflict do nothing",
};

export async function open({ url }, { workers, pollMs = 1000, pool: systemDatabasePoolSize = 20 }) {
  const pool = createPool(url, 16);
  await addDataSource(pool);
  let started;
  const apply = async (body) => {
    started(body);
    await runTransaction((client) => applyOn(client, body), "write", { dsName: "accounts" });
  };
  const workflow = DBOS.registerWorkflow(apply, { name: "apply" });

  const launch = (listenQueues) => {
    const identity = { name: "bench", applicationVersion: "1" };
    const quiet = { enableOTLP: false, tracingEnabled: false, logLevel: "error" };
    DBOS.setConfig({ ...identity, ...quiet, systemDatabaseUrl: url, systemDatabasePoolSize, listenQueues });
    return DBOS.launch();
  };
  await launch([]);
  await DBOS.registerQueue("ledger", {
    partitionConcurrency: 1,
    workerConcurrency: workers,
    minPollingIntervalMs: pollMs,
  });

  let workflows = 0;
  const prepare = (body) =>
    prepareEnqueuedWorkflow(workflow, [body], {
      queueName: "ledger",
      queuePartitionKey: String(body.account),
      workflowID: String(workflows++).padStart(9, "0"),
    });

  return {
    unacknowledged: "dbos.workflow_status where status <> 'SUCCESS'",
    send: (body) => pool.query({ ...SEND, values: [body, String(body.account)] }),
    sendMany: async (bodies) => enqueueWorkflows(await Promise.all(bodies.map(prepare))),
    // Queues are chosen at launch, so it must stop first, and that is kept off the clock.
    beforeConsuming: () => DBOS.shutdown(),
    consume(onStart) {
      started = onStart;
      return launch(["ledger"]);
    },
  };
}

/** The least that commits a write with its step's record. DBOS's own data sources do more work. */
async function addDataSource(pool) {
  await inTransaction(pool, (client) =>
    initializeDataSourceSchemaPG(async (sql) => (await client.query(sql)).rows),
  );
  const runOnce = (write) =>
    inTransaction(pool, async (client) => {
      const recorded = await client.query({ ...RECORD_STEP, values: [DBOS.workflowID, DBOS.stepID] });
      if (recorded.rowCount > 0) await write(client);
    });
  registerDataSource({
    name: "accounts",
    initialize: async () => {},
    destroy: async () => {},
    invokeTransactionFunction: (_config, _target, write) => runOnce(write),
  });
}
