import assert from "node:assert/strict";
import type { PGlite } from "@electric-sql/pglite";
import {
  eachMessage,
  FROM_CLIENT,
  FROM_SERVER,
  IDLE,
  int32,
  message,
  PROTOCOL_3_0,
  packet,
  readError,
  readRow,
} from "./protocol.js";

/** The exit status by which PGlite stands in for PostgreSQL's jump to its error handler. */
const SQL_ERROR_STATUS = 100;
const OUTPUT_BYTES = 256 * 1024;
const REFUSE_COPY = message(
  FROM_CLIENT.copyFail,
  "the embedded engine does not support it; use INSERT, or a PostgreSQL server",
);
const SYNC = message(FROM_CLIENT.sync);
const FAILING_PARSE = message(FROM_CLIENT.parse, "", "not sql", Buffer.alloc(2));

type Module = PGlite["Module"] & { HEAPU8: Uint8Array; _GetFlushRecPtr(timeline: number): bigint };

const exitStatus = (thrown: unknown) => (thrown as { status?: number }).status;

/** An ordinary SQL error. Anything else thrown by a `Backend` means that it must not be used again. */
export class QueryError extends Error {}

/**
 * PGlite's one session, a message at a time. This drives PostgreSQL's main loop itself, because PGlite's
 * driver discards every exception, after which statements appear to succeed and do nothing.
 */
export class Backend {
  /** What PostgreSQL answers to a startup packet. */
  readonly greeting: Buffer;
  readonly #module: Module;
  #input: Buffer = Buffer.alloc(0);
  #inputAt = 0;
  #output = Buffer.allocUnsafeSlow(OUTPUT_BYTES);
  #outputLength = 0;
  #idle = true;

  constructor(pglite: PGlite) {
    const module = pglite.Module as Module;
    this.#module = module;
    module._pgl_set_rw_cbs(
      module.addFunction((pointer, length) => this.#read(pointer, length), "ipi"),
      module.addFunction((pointer, length) => this.#write(pointer, length), "ipi"),
    );

    this.#feed(packet(int32(PROTOCOL_3_0), "user", "postgres", "database", "postgres", ""));
    assert.equal(module._ProcessStartupPacket(module._pgl_getMyProcPort(), true, true), 0);
    module._pgl_sendConnData();
    this.greeting = Buffer.from(this.takeOutput());
  }

  /** Whether the last message ended with ReadyForQuery outside a transaction. */
  get idle(): boolean {
    return this.#idle;
  }

  /** How far the write-ahead log has been flushed, in bytes. */
  get walBytes(): number {
    return Number(this.#module._GetFlushRecPtr(0));
  }

  /** Runs one whole message. The reply waits for `takeOutput`. */
  execute(request: Buffer): void {
    const module = this.#module;
    this.#feed(request);
    const stack = module.stackSave();
    try {
      module._PostgresMainLoopOnce();
    } catch (thrown) {
      if (exitStatus(thrown) !== SQL_ERROR_STATUS) throw this.#crash(thrown);
      module.stackRestore(stack);
      module._PostgresMainLongJmp();
    }

    const type = request[0];
    this.#idle = false;
    if (type !== FROM_CLIENT.sync && type !== FROM_CLIENT.query && type !== FROM_CLIENT.functionCall) return;
    // After an error PostgreSQL skips everything up to Sync, so even a Query may get no ReadyForQuery.
    module._pgl_pq_flush();
    const before = this.#outputLength;
    module._PostgresSendReadyForQueryIfNecessary();
    this.#idle = this.#outputLength > before && this.#output[this.#outputLength - 1] === IDLE;
  }

  /** The whole messages sent since the last call. They are overwritten by the next `execute`. */
  takeOutput(): Buffer {
    this.#module._pgl_pq_flush();
    const output = this.#output.subarray(0, this.#outputLength);
    this.#outputLength = 0;
    if (this.#output.length > OUTPUT_BYTES) this.#output = Buffer.allocUnsafeSlow(OUTPUT_BYTES);
    return output;
  }

  /** Runs the engine's own SQL, between clients' transactions. */
  query<Row extends string[]>(sql: string): Row[] {
    this.execute(message(FROM_CLIENT.query, sql));
    const output = this.takeOutput();
    const rows: Row[] = [];
    eachMessage(output, (type, start, end) => {
      if (type === FROM_SERVER.dataRow) rows.push(readRow(output.subarray(start, end)) as Row);
      if (type === FROM_SERVER.error) throw new QueryError(readError(output.subarray(start, end)).text);
    });
    return rows;
  }

  /** Undoes whatever a client left unfinished. */
  rollback(): void {
    if (this.#idle) return;
    // Sync alone would commit a half-sent batch, so the batch is made to fail first.
    this.execute(FAILING_PARSE);
    this.execute(SYNC);
    this.takeOutput();
    if (!this.#idle) this.query("rollback");
  }

  /** PostgreSQL's own shutdown. PGlite's would hide a failed checkpoint and discard the statistics. */
  close(): void {
    this.#module._pgl_setPGliteActive(0);
    this.#feed(message(FROM_CLIENT.terminate));
    try {
      this.#module._PostgresMainLoopOnce();
    } catch (thrown) {
      if (exitStatus(thrown) === 0) return;
      throw this.#crash(thrown);
    }
    assert.fail("PostgreSQL ignored Terminate");
  }

  #feed(input: Buffer): void {
    this.#input = input;
    this.#inputAt = 0;
  }

  #read(pointer: number, capacity: number): number {
    if (this.#inputAt === this.#input.length) this.#refuseCopy();
    const length = Math.min(capacity, this.#input.length - this.#inputAt);
    this.#input.copy(this.#module.HEAPU8, pointer, this.#inputAt, this.#inputAt + length);
    this.#inputAt += length;
    return length;
  }

  /** Only COPY FROM STDIN reads past its own message, and this thread cannot wait for the client's data. */
  #refuseCopy(): void {
    // Withdraw the CopyInResponse just sent, so that the client sees a plain error.
    eachMessage(this.#output.subarray(0, this.#outputLength), (_type, start) => {
      this.#outputLength = start;
    });
    this.#feed(REFUSE_COPY);
  }

  #write(pointer: number, length: number): number {
    const needed = this.#outputLength + length;
    if (needed > this.#output.length) {
      const grown = Buffer.allocUnsafeSlow(needed * 2);
      this.#output.copy(grown, 0, 0, this.#outputLength);
      this.#output = grown;
    }
    this.#output.set(this.#module.HEAPU8.subarray(pointer, pointer + length), this.#outputLength);
    this.#outputLength = needed;
    return length;
  }

  /** FATAL and PANIC arrive as a bare exit. The reason is the last thing PostgreSQL sent. */
  #crash(cause: unknown): Error {
    let reason = (cause as { message?: string }).message ?? "an exception escaped from PostgreSQL";
    const output = this.#output.subarray(0, this.#outputLength);
    eachMessage(output, (type, start, end) => {
      if (type !== FROM_SERVER.error) return;
      const { severity, text } = readError(output.subarray(start, end));
      if (severity !== "ERROR") reason = text;
    });
    return new Error(reason, { cause });
  }
}
