// The services under test. Each body is a Token (see history.ts), and its effect is a row that records it.
import { setTimeout as sleep } from "node:timers/promises";
import { contract, external, messageType, service } from "../../../dist/index.js";

export const DEADLINE_MS = 2_000;

export const Entry = messageType("Entry", "json");
export const Question = messageType("Question", "json");
export const Answer = messageType("Answer", "json");
export const Entries = contract("Entries", { initiator: [Entry] });
export const Questions = contract("Questions", { initiator: [Question], target: [Answer] });

export const EFFECTS_TABLE = `
  create table effect (
    position bigint generated always as identity,
    transaction xid8 default pg_current_xact_id(),
    snapshot pg_snapshot default pg_current_snapshot(),
    tokens json
  )`;

export const record = (ctx, tokens) =>
  ctx.query("insert into effect (tokens) values ($1)", [JSON.stringify(tokens)]);
export const settings = { deadline: DEADLINE_MS, retry: { delay: 50 } };

export const ledger = service("ledger", {
  ...settings,
  contracts: [Entries],
  on: { Entry: ({ body }, ctx) => record(ctx, [body]) },
});

export const batcher = service("batcher", {
  ...settings,
  contracts: [Entries],
  onBatch: (messages, ctx) =>
    record(
      ctx,
      messages.map(({ body }) => body),
    ),
});

export const mailer = service("mailer", {
  ...settings,
  contracts: [Entries],
  on: { Entry: external({ run: ({ body }) => sleep(1, body), commit: (body, ctx) => record(ctx, [body]) }) },
});

export const responder = service("responder", {
  ...settings,
  contracts: [Questions],
  on: {
    async Question({ body }, ctx) {
      await Promise.all([record(ctx, [body.question]), ctx.reply(Answer, body.answer)]);
      if (body.last) await ctx.end();
    },
  },
});

export const caller = service("caller", {
  ...settings,
  uses: [Questions],
  on: { Answer: ({ body }, ctx) => record(ctx, [body]) },
});

export const services = [ledger, batcher, mailer, responder, caller];
