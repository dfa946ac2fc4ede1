import fc from "fast-check";
import { expect, test } from "vitest";
import { gist, type Row, useKernel, type Verbs } from "./kernel.js";

const db = useKernel();

const VERBS = ["begin", "send", "post", "receive", "receive dialog", "receive group", "move", "end", "floor"];
const anyStep = fc.record({
  session: fc.nat(1),
  verb: fc.constantFrom(
    ...VERBS,
    "send",
    "send",
    "send",
    "receive",
    "commit",
    "commit",
    "commit",
    "rollback",
  ),
  home: fc.nat(1),
  first: fc.nat(20),
  second: fc.nat(20),
});
type Step = typeof anyStep extends fc.Arbitrary<infer Value> ? Value : never;

/** What a transaction did. A stream is one direction of a dialog, or one session's posts to a key. */
type Event = { kind: "sent" | "received"; stream: string; body: string } | { kind: "ended"; stream: string };

// A session that would wait gives up instead, so the seed decides the whole interleaving.
const BEGIN = "begin; set local lock_timeout = '1 ms'";
const WOULD_WAIT = "55P03";
/** The other session has closed the dialog, or emptied the group. */
const OVERTAKEN = ["SB014", "SB015", "SB030"];

test("two interleaved sessions lose, repeat and reorder nothing, and leave no rows", async () => {
  const services = [await db.service(), await db.service()];
  const sessions = [await db.session(null), await db.session(null)];
  const grown = await db.watchRows();
  let [serial, total] = [0, 0];

  const receipts = (rows: Row[]): Event[] =>
    rows
      .filter((row) => row.message_type_name === "DEFAULT")
      .map((row) => {
        const [stream = "", body = ""] = gist(row).split(" ");
        return { kind: "received", stream, body };
      });
  const openSides = (tx: Verbs, service: string) =>
    tx.rows(
      `select *, conversation_id || '/' || is_initiator as inbound, conversation_id || '/' || (not is_initiator) as outbound
       from soda.conversation_endpoints where service_name = $1 and state <> 'DO' order by lifetime`,
      service,
    );

  async function perform(tx: Verbs, { session, verb, home, first, second }: Step): Promise<Event[]> {
    const [own = "", far = ""] = home === 0 ? services : services.toReversed();
    const sides = await openSides(tx, own);
    const [side, other] = [sides[first % sides.length], sides[second % sides.length]];
    const [body, top] = [String(++serial), second % 3 || null];
    if (verb === "post") {
      const stream = `${own}/${first % 2}/${session}`;
      await tx.post(own, String(first % 2), `${stream} ${body}`);
      return [{ kind: "sent", stream, body }];
    }
    if (verb === "receive") return receipts(await tx.receive(own, { top }));
    if (verb === "floor") await tx.raiseFloor(own);
    else if (verb === "begin" || !side) {
      // Both sides share the lifetime, which lists them in the order begun.
      await tx.begin(own, far, {
        lifetime: "1 day",
        related_group: first % 2 ? other?.conversation_group_id : null,
      });
    } else if (verb === "send") {
      await tx.send(side.conversation_handle, `${side.outbound} ${body}`);
      return [{ kind: "sent", stream: side.outbound, body }];
    } else if (verb === "move") await tx.move(side.conversation_handle, other?.conversation_group_id);
    else if (verb === "end") {
      await tx.end(side.conversation_handle, second % 3 ? {} : { error_code: 1, description: "no" });
      return [{ kind: "ended", stream: side.inbound }];
    } else {
      const filter =
        verb === "receive dialog"
          ? { conversation: side.conversation_handle }
          : { conversation_group: side.conversation_group_id };
      return receipts(await tx.receive(own, { ...filter, top, timeout: first % 2 ? "0" : null }));
    }
    return [];
  }

  const property = fc.asyncProperty(fc.array(anyStep, { minLength: 60, maxLength: 100 }), async (steps) => {
    const committed: Event[] = [];
    const actors = sessions.map((tx) => ({ tx, pending: [] as Event[] }));
    for (const { tx } of actors) await tx.rows(BEGIN);
    for (const step of steps) {
      const { tx, pending } = actors[step.session] as (typeof actors)[number];
      if (step.verb === "commit" || step.verb === "rollback") {
        await (step.verb === "commit" ? tx.commit() : tx.rollback());
        committed.push(...pending.splice(0).filter(() => step.verb === "commit"));
        await tx.rows(BEGIN);
        continue;
      }
      await tx.rows("savepoint step");
      try {
        pending.push(...(await perform(tx, step)));
      } catch (error) {
        if (![WOULD_WAIT, ...OVERTAKEN].includes((error as Row).code)) throw error;
        await tx.rows("rollback to step");
      }
    }
    for (const { tx, pending } of actors) {
      await tx.commit();
      committed.push(...pending);
    }
    for (const service of services)
      for (let rows = await db.receive(service); rows.length > 0; rows = await db.receive(service))
        committed.push(...receipts(rows));

    for (const stream of new Set(committed.map((event) => event.stream))) {
      const events = committed.filter((event) => event.stream === stream);
      const [sent = [], received = []] = ["sent", "received"].map((kind) =>
        events.flatMap((event) => (event.kind === kind && "body" in event ? [event.body] : [])),
      );
      // A side that ends gives up what it has not read.
      const ended = events.some((event) => event.kind === "ended");
      expect(received, stream).toEqual(ended ? sent.slice(0, received.length) : sent);
      total += received.length;
    }
    for (const service of services)
      for (const side of await openSides(db, service)) await db.end(side.conversation_handle);
    expect(await grown()).toEqual({});
  });
  await fc.assert(property, { seed: 20_050_711, numRuns: 25, endOnFailure: true });
  expect(total).toBeGreaterThan(150);
});
