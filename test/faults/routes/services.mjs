// The services of each site. A body is a Line (see traffic.ts), which also says what its receiver does next.
import { createHash } from "node:crypto";
import { messageType, service } from "../../../dist/index.js";
import { Answer, Entries, Question, Questions, record, settings } from "../harness/services.mjs";

/** No contract has it, so the far side rejects it. */
export const Stray = messageType("Stray", "json");

export const TABLES = `
  create table sent (id bigint primary key, committed boolean not null);
  create table awaited_end (handle uuid primary key, token json not null);
  create table failure (detail text not null)`;

export const digestOf = (text) => createHash("sha256").update(text).digest("hex");

function tokenOf({ token, padding, digest }) {
  if (padding && digestOf(padding) !== digest) throw new Error(`the body of ${token[0]} has changed`);
  return token;
}

const fail = (ctx, detail) => ctx.query("insert into failure values ($1)", [detail]);

const converse =
  (Reply) =>
  async ({ body, dialog }, ctx) => {
    await record(ctx, [tokenOf(body)]);
    if (body.awaitEnd)
      await ctx.query("insert into awaited_end values ($1, $2)", [
        dialog.handle,
        JSON.stringify(body.awaitEnd),
      ]);
    if (body.reply) await ctx.reply(Reply, body.reply);
    if (body.end) await ctx.end();
    if (body.error) await ctx.end({ error: { code: 1, description: JSON.stringify(body.error) } });
  };

const endings = {
  async end({ dialog }, ctx) {
    const { rows } = await ctx.query("select token from awaited_end where handle = $1", [dialog.handle]);
    await (rows[0] ? record(ctx, [rows[0].token]) : fail(ctx, `dialog ${dialog.handle} was ended early`));
    await ctx.end();
  },
  async error({ body: { code, description } }, ctx) {
    await (code > 0 ? record(ctx, [JSON.parse(description)]) : fail(ctx, `Error ${code}: ${description}`));
    await ctx.end();
  },
};

const batcher = (name) =>
  service(name, {
    ...settings,
    contracts: [Entries],
    onBatch: (messages, ctx) =>
      record(
        ctx,
        messages.map(({ body }) => tokenOf(body)),
      ),
  });

/** "split" is partitioned over all three sites. */
export function servicesOf(site) {
  if (site === "relay") return [];
  return [
    batcher("split"),
    batcher(`${site}.batcher`),
    service(`${site}.ledger`, {
      ...settings,
      contracts: [Entries],
      on: { Entry: ({ body }, ctx) => record(ctx, [tokenOf(body)]) },
    }),
    service(`${site}.responder`, {
      ...settings,
      contracts: [Questions],
      on: { Question: converse(Answer), ...endings },
    }),
    service(`${site}.caller`, {
      ...settings,
      uses: [Questions],
      on: { Answer: converse(Question), ...endings },
    }),
  ];
}
