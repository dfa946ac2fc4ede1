import fc from "fast-check";
import { expect } from "vitest";
import { gist, type Row, refused, type Verbs } from "./kernel.js";

/** One side of a dialog, as the rules say it should be. */
interface Side {
  handle: string;
  /** 0 or 1: which service, and so which queue. */
  home: number;
  group: string;
  /** The far side's place in `sides`, once there is one. */
  far?: number;
  ended?: "plainly" | "with error";
  inbox: { body: string; order: number }[];
}

interface World {
  sides: Side[];
  posts: { home: number; key: string; body: string; order: number }[];
}

const pick = fc.nat(50);
const home = fc.nat(1);
const top = fc.option(fc.integer({ min: 1, max: 3 }));
const step = <Kind extends string, Fields extends object>(
  weight: number,
  kind: Kind,
  fields: { [Name in keyof Fields]: fc.Arbitrary<Fields[Name]> },
) => ({ weight, arbitrary: fc.record<Fields>(fields).map((values) => ({ ...values, kind })) });

const anyStep = fc.oneof(
  step(3, "begin", { home, related: fc.option(pick, { freq: 2 }) }),
  step(8, "send", { side: pick }),
  step(3, "post", { home, key: fc.constantFrom("a", "b") }),
  step(3, "receive", { home, top }),
  step(3, "receive named", { side: pick, top, byGroup: fc.boolean(), polling: fc.boolean() }),
  step(2, "move", { side: pick, to: pick }),
  step(2, "end", { side: pick, error: fc.boolean() }),
  step(2, "raise floor", { home }),
  step(1, "savepoint", {}),
  step(1, "rollback to savepoint", {}),
);
export type Step = typeof anyStep extends fc.Arbitrary<infer Value> ? Value : never;

export const transactions = fc.array(
  fc.record({
    steps: fc.array(anyStep, { minLength: 1, maxLength: 10, size: "max" }),
    commit: fc.nat(4).map((n) => n < 4),
  }),
  { minLength: 4, maxLength: 10 },
);

/** Runs steps against both the kernel and a plain account of the rules, and compares the two. */
export class Model {
  world: World = { sides: [], posts: [] };
  savepoints: World[] = [];
  received = 0;
  #order = 0;

  constructor(private readonly services: string[]) {}

  async run(tx: Verbs, step: Step): Promise<void> {
    const open = this.world.sides.filter((side) => !side.ended);
    const side = "side" in step ? open[step.side % open.length] : undefined;
    switch (step.kind) {
      case "begin": {
        const peers = open.filter((peer) => peer.home === step.home);
        const related = step.related === null ? undefined : peers[step.related % peers.length];
        const handle = await tx.begin(this.#name(step.home), this.#name(1 - step.home), {
          related_conversation: related?.handle ?? null,
        });
        const group = related?.group ?? (await tx.groupOf(handle));
        this.world.sides.push({ handle, home: step.home, group, inbox: [] });
        return;
      }
      case "send":
        return side && this.#send(tx, side);
      case "post": {
        const order = this.#order++;
        await tx.post(this.#name(step.home), step.key, `post ${order}`);
        this.world.posts.push({ home: step.home, key: step.key, body: `post ${order}`, order });
        return;
      }
      case "receive":
        await this.#receiveNext(tx, step.home, step.top);
        return;
      case "receive named": {
        if (!side) return;
        const filter = step.byGroup ? { conversation_group: side.group } : { conversation: side.handle };
        const rows = await tx.receive(this.#name(side.home), {
          ...filter,
          top: step.top,
          timeout: step.polling ? "0" : null,
        });
        return this.#expectFrom(
          step.byGroup ? open.filter((peer) => peer.group === side.group) : [side],
          step.top,
          rows,
        );
      }
      case "move": {
        if (!side) return;
        const peers = open.filter((peer) => peer.home === side.home);
        side.group = (peers[step.to % peers.length] as Side).group;
        return tx.move(side.handle, side.group);
      }
      case "end":
        return side && this.#end(tx, side, step.error);
      case "raise floor":
        await tx.raiseFloor(this.#name(step.home));
        return;
      case "savepoint":
        this.savepoints.push(structuredClone(this.world));
        await tx.rows(`savepoint s${this.savepoints.length}`);
        return;
      case "rollback to savepoint":
        if (this.savepoints.length === 0) return;
        await tx.rows(`rollback to s${this.savepoints.length}`);
        this.world = this.savepoints.pop() as World;
    }
  }

  async expectEndpoints(db: Verbs): Promise<void> {
    const rows = await db.rows(
      "select * from soda.conversation_endpoints where service_name = any($1)",
      this.services,
    );
    const expected = this.world.sides.flatMap((side) => {
      const state = this.#stateOf(side);
      return state === "CD" ? [] : [`${side.handle} ${side.group} ${state}`];
    });
    expect(
      rows.map((row) => `${row.conversation_handle} ${row.conversation_group_id} ${row.state}`).sort(),
    ).toEqual(expected.sort());
  }

  /** Receives all that is left, and ends every dialog. */
  async finish(db: Verbs): Promise<void> {
    for (const home of [0, 1]) while (await this.#receiveNext(db, home, null));
    for (const side of this.world.sides) if (!side.ended) await this.#end(db, side, false);
  }

  #name(home: number): string {
    return this.services[home] as string;
  }

  #farOf(side: Side): Side | undefined {
    return side.far === undefined ? undefined : this.world.sides[side.far];
  }

  #stateOf(side: Side): string {
    const far = this.#farOf(side);
    if (side.ended) return far && !far.ended ? "DO" : "CD";
    if (!far) return "SO";
    return far.ended ? { plainly: "DI", "with error": "ER" }[far.ended] : "CO";
  }

  async #send(tx: Verbs, side: Side): Promise<void> {
    const order = this.#order++;
    if (this.#farOf(side)?.ended) {
      await tx.rows("savepoint refusal");
      await refused(tx.send(side.handle, "refused"), "SB030");
      await tx.rows("rollback to refusal");
      return;
    }
    await tx.send(side.handle, `send ${order}`);
    if (side.far === undefined) {
      const { sides } = this.world;
      const handle = await tx.farOf(side.handle);
      side.far = sides.length;
      sides.push({
        handle,
        home: 1 - side.home,
        group: await tx.groupOf(handle),
        far: sides.indexOf(side),
        inbox: [],
      });
    }
    this.#farOf(side)?.inbox.push({ body: `send ${order}`, order });
  }

  async #end(tx: Verbs, side: Side, error: boolean): Promise<void> {
    await tx.end(side.handle, error ? { error_code: 1, description: "no" } : {});
    side.ended = error ? "with error" : "plainly";
    side.inbox = [];
    const far = this.#farOf(side);
    if (!far || far.ended) return;
    if (error) far.inbox.unshift({ body: "Error 1", order: this.#order++ });
    else far.inbox.push({ body: "EndDialog", order: this.#order++ });
  }

  /** A receive with no filter takes the group of the oldest message. */
  async #receiveNext(tx: Verbs, home: number, top: number | null): Promise<boolean> {
    const rows = await tx.receive(this.#name(home), { top });
    const sides = byAge(this.world.sides.filter((side) => side.home === home));
    const post = this.world.posts.find((waiting) => waiting.home === home);
    if (post && post.order < age(sides[0])) {
      const due = this.world.posts
        .filter((waiting) => waiting.home === home && waiting.key === post.key)
        .slice(0, top ?? undefined);
      expect(rows.map((row) => [row.message_key, gist(row)])).toEqual(
        due.map(({ key, body }) => [key, body]),
      );
      this.world.posts = this.world.posts.filter((waiting) => !due.includes(waiting));
      this.received += rows.length;
    } else {
      this.#expectFrom(
        sides.filter((side) => side.group === sides[0]?.group),
        top,
        rows,
      );
    }
    return rows.length > 0;
  }

  #expectFrom(sides: Side[], top: number | null, rows: Row[]): void {
    const expected: string[][] = [];
    for (const side of byAge(sides)) {
      const taken = side.inbox.splice(0, (top ?? Infinity) - expected.length);
      expected.push(...taken.map(({ body }) => [side.group, side.handle, body]));
    }
    expect(rows.map((row) => [row.conversation_group_id, row.conversation_handle, gist(row)])).toEqual(
      expected,
    );
    this.received += rows.length;
  }
}

function age(side: Side | undefined): number {
  return Math.min(...(side?.inbox ?? []).map(({ order }) => order));
}

function byAge(sides: Side[]): Side[] {
  return sides.filter((side) => side.inbox.length > 0).sort((a, b) => age(a) - age(b));
}
