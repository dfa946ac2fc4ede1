import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { connect } from "pg-soda";
import * as module from "../support/hosted-ledger.mjs";
import { audit, createLedger, entry, MESSAGES, openAccounts } from "../support/ledger.mjs";
import { Entry } from "../support/soda.mjs";
import { count, createPool, isDrained, scaled, seconds, settle, sleep, together } from "../support/tools.mjs";

const CALLERS = 16;

async function open({ location, hosted, shape = "deep" }) {
  const broker = await connect({
    ...location,
    log: ({ level, message }) => level === "info" || console.error(message),
  });
  const db = createPool(location.url, 1);
  const ledger = await createLedger(db, shape);
  if (hosted) {
    await broker.modules.deploy(fileURLToPath(new URL("../support/hosted-ledger.mjs", import.meta.url)));
    assert.equal((await broker.modules.serve()).length, 3);
  } else await broker.start(Object.values(module));
  return { broker, db, ledger };
}

/** From the commit of a backlog to its last acknowledgement, or to the cap. */
export async function drain(args) {
  const { broker, db, ledger } = await open(args);
  const service = args.handler === "on" ? module.on : module.onBatch;
  async function workOff(total, cap) {
    const posts = (await ledger.next(total)).map((body) => ({ key: String(body.account), body }));
    await settle(db);
    await broker.transaction(async (tx) => {
      for (let i = 0; i < total; i += 1000) await tx.postMany(service, Entry, posts.slice(i, i + 1000));
    });
    const start = seconds();
    while (!(await isDrained(db)) && seconds() - start < cap) await sleep(20);
    return seconds() - start;
  }

  const total = scaled(args.messages ?? MESSAGES, args.scale);
  // Posting warms up much of the code that handles in this process, and none in a module's.
  await workOff(Math.ceil(total / 4), Infinity);
  const elapsed = await workOff(total, args.cap);
  const left = await count(db, "soda.messages");
  await broker.close();
  await audit(db, ledger.issued - left, ledger.issued);
  return { rate: (total - left) / elapsed, capped: left > 0 };
}

/** Calls as the HTTP listener makes them, each caller on an account of its own. */
export async function calls(args) {
  const { broker, db } = await open(args);
  await openAccounts(db, 0, CALLERS - 1);
  await settle(db);
  let [accounts, made] = [0, 0];
  const start = seconds();
  await together(CALLERS, async () => {
    const account = accounts++;
    for (let seq = 1; seconds() - start < args.cap; seq++, made++) {
      const call = { input: JSON.stringify(entry(account, seq)), timeoutMs: 30_000 };
      assert.equal((await broker.procedures.call("apply", call)).json, "1");
    }
  });
  const rate = made / (seconds() - start);
  await broker.close();
  await audit(db, made);
  return { rate };
}
