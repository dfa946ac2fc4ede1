import { soda } from "./command.mjs";
import { CONTRACT, DESK, ORDERS, SHOP } from "./stage.mjs";
import * as steps from "./steps.mjs";

const literal = (text) => `N'${text.replaceAll("'", "''")}'`;
const begin = (to) =>
  `BEGIN DIALOG @h FROM SERVICE [${SHOP}] TO SERVICE ${literal(to)} ON CONTRACT [${CONTRACT}];`;
const send = ({ type, text }) => `SEND ON CONVERSATION @h MESSAGE TYPE [${type}] (${literal(text)});`;
const receive = (from) => `RECEIVE TOP (1) CAST(message_body AS nvarchar(max)) FROM ${from}`;
const END = "END CONVERSATION @h;";

/** A script with these statements for each item. It times itself, since the command takes longer to start than to run it. */
const script =
  (statementsFor, read = (text) => text) =>
  async (job) => {
    const text = `DECLARE @h uniqueidentifier, @start datetime2 = SYSUTCDATETIME();
      ${job.items.map(statementsFor).join("\n")}
      SELECT DATEDIFF_BIG(microsecond, @start, SYSUTCDATETIME());`;
    const { results } = await soda(job, ["sql", "-"], text);
    const values = results.map(({ rows }) => rows[0]?.[0]);
    job.ownSeconds = Number(values.pop()) / 1e6;
    return values.map(read);
  };

export const cells = [
  { ...steps.dialogs, size: 30, all: script((item) => begin(ORDERS) + send(item) + END) },
  {
    ...steps.oneDialog,
    size: 50,
    prepare: undefined,
    all: script((item) => (item.n === 0 ? begin(ORDERS) : "") + send(item)),
  },
  { ...steps.receiving, size: 50, all: script(() => `${receive("orders")};`) },
  {
    ...steps.requests,
    size: 10,
    all: script(
      (item) =>
        `${begin(DESK)} ${send(item)} WAITFOR (${receive("shop")} WHERE conversation_handle = @h), TIMEOUT 30000; ${END}`,
      (text) => JSON.parse(text),
    ),
  },
  {
    ...steps.timers,
    // The shortest that T-SQL can ask for is a second, which would hide the rest.
    feature: "dialog timers, set",
    size: 30,
    all: script(() => `${begin(ORDERS)} BEGIN CONVERSATION TIMER (@h) TIMEOUT = 1;`),
    finish: undefined,
    check: (job) => steps.timers.finish(job).then(() => steps.timers.check(job)),
  },
  { ...steps.largeBody, all: script((item) => `${begin(ORDERS)} ${send(item)} ${receive("orders")};`) },
  {
    ...steps.catalog,
    feature: "deploy",
    size: 20,
    all: script((name, n) => `CREATE QUEUE q${n}; CREATE SERVICE [${name}] ON QUEUE q${n} ([${CONTRACT}]);`),
    check: steps.allExist,
  },
];
