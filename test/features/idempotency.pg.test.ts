import pg from "pg";
import { expect, onTestFinished, test } from "vitest";
import { service } from "../../dist/index.js";
import { Step, Steps } from "../support/definitions.js";
import { eventually, unique, useLab } from "../support/lab.js";

const lab = useLab();

async function begin(isolation: string) {
  const tx = new pg.Client(lab.database.options.url);
  await tx.connect();
  onTestFinished(() => tx.end());
  await tx.query(`begin isolation level ${isolation}`);
  return tx;
}

test.each([
  ["read committed", "commit", false],
  ["read committed", "rollback", true],
  ["repeatable read", "commit", "40001"],
  ["repeatable read", "rollback", true],
  ["serializable", "commit", "40001"],
  ["serializable", "rollback", true],
])(
  "in %s, a post waits for its key's first use to %s, and one is stored",
  async (isolation, end, outcome) => {
    const inbox = service(unique("inbox"), { contracts: [Steps] });
    await lab.admin.deploy([inbox]);
    const post = (tx) => lab.admin.post(inbox, Step, { n: 0 }, { idempotencyKey: "once", tx });
    const [first, second] = [await begin(isolation), await begin(isolation)];
    await post(first);
    const repeat = post(second).catch((error) => error.code);
    const waiting =
      "select count(*)::int from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'";
    await eventually(() => lab.value(waiting)).toBe(1);
    await first.query(end);
    expect(await repeat).toBe(outcome);
    await second.query("commit");
    expect(
      await lab.value("select count(*)::int from soda.messages where service_name = $1", inbox.name),
    ).toBe(1);
  },
);
