import type { MapEntry, Processing } from "../../definitions/entry-processor.js";
import { checkCall } from "../../definitions/options.js";
import { describeError } from "../../errors.js";
import { pagesOf } from "../entries.js";
import { ABSENT, KEEP_TTL, type NotedWrite, type Store } from "../store.js";
import { checkKey, checkTtl, Values } from "../values.js";
import type { Job, Report } from "./job.js";

type Found = [key: string, text: string | null];

/** One job, on a host. Each entry is changed once, however often the job is run. */
export class Run {
  readonly #values: Values;
  readonly #arguments: Values;
  readonly #results: Values;
  /** As JSON text, which is empty for no result. */
  readonly #done = new Map<string, string>();
  readonly #failures = new Map<string, string>();

  constructor(
    private readonly definition: Processing,
    private readonly job: Job,
    private readonly store: Store,
    private readonly signal: AbortSignal,
  ) {
    this.#values = new Values(`map "${definition.map}"`, definition.schema);
    this.#arguments = new Values("the argument", definition.argument);
    this.#results = new Values("the result", undefined);
  }

  async report(): Promise<Report> {
    const { key, slice } = this.job;
    if (slice) for await (const page of pagesOf(this.store, slice)) await this.#settle(slice.partition, page);
    else await this.#settle(this.store.partitionOf(checkKey(key)), await this.#read([key]));

    const { reduce } = this.definition;
    let results = [...this.#done].flatMap(([key, text]): Report["results"] =>
      text ? [[key, JSON.parse(text)]] : [],
    );
    const failures = [...this.#failures]
      .filter(([key]) => !this.#done.has(key))
      .map(([, failure]) => failure);
    try {
      if (slice && reduce && results.length > 0) {
        const reduced = results.map(([, result]) => result).reduce((a, b) => reduce(a, b));
        results = [["", JSON.parse(await this.#results.encode("", reduced))]];
      }
    } catch (error) {
      return {
        results: [],
        failed: failures.length + results.length,
        firstFailure: `reduce: ${describeError(error)}`,
      };
    }
    return { results, failed: failures.length, firstFailure: failures[0] };
  }

  async #settle(partition: number, entries: Found[]): Promise<void> {
    for (let losses = 1, left = await this.#attempt(partition, entries); left.length > 0; losses++) {
      const lost = left;
      left = await this.store.contend(losses, async () => this.#attempt(partition, await this.#read(lost)));
    }
  }

  /** Returns the keys that another write got to first. */
  async #attempt(partition: number, entries: Found[]): Promise<string[]> {
    const writes: NotedWrite[] = [];
    for (const [key, text] of entries) {
      try {
        const write = await this.#process(key, text);
        if (write) writes.push(write);
      } catch (error) {
        this.#failures.set(key, `key ${JSON.stringify(key)}: ${describeError(error)}`);
      }
    }
    this.signal.throwIfAborted();
    // Also with no writes, since the notes of an earlier run count for more than what this one has made of its work.
    const notes = await this.store.writeOnce(this.job.id, partition, writes);
    for (const [key, note] of notes) this.#done.set(key, note);
    return writes.map(({ key }) => key).filter((key) => !notes.has(key));
  }

  async #process(key: string, was: string | null): Promise<NotedWrite | undefined> {
    let change: { value: unknown; ttlMs: number } | "delete" | undefined;
    const entry: MapEntry & { value: unknown } = {
      key,
      value: await this.#values.decode(key, was),
      set(value, options) {
        checkCall("set()", options, { ttl: true });
        change = { value, ttlMs: checkTtl(options?.ttl) ?? KEEP_TTL };
        entry.value = value;
      },
      delete() {
        change = "delete";
        entry.value = undefined;
      },
    };
    // Anew for each entry, since the last may have changed it.
    const given = this.job.argument ?? (this.definition.argument && "null");
    const result = await this.definition.run(entry, await this.#arguments.decode(key, given));
    const note = result === undefined ? "" : await this.#results.encode(key, result);
    if (!change) return void this.#done.set(key, note);
    const expected = was ?? ABSENT;
    if (change === "delete") return { key, text: null, expected, note };
    return { key, text: await this.#values.encode(key, change.value), expected, ttlMs: change.ttlMs, note };
  }

  /** An entry of a slice that has gone meanwhile is passed over. */
  async #read(keys: string[]): Promise<Found[]> {
    const stored = await this.store.read(keys, true);
    return keys.flatMap((key, i): Found[] =>
      stored[i] || !this.job.slice ? [[key, stored[i]?.text ?? null]] : [],
    );
  }
}
