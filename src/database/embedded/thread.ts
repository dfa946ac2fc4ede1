import { MessageChannel, Worker } from "node:worker_threads";
import { type Link, portLink } from "./link.js";
import type { Command, Report, Setup, Step } from "./worker.js";

/** Deep enough that PostgreSQL's own depth check (54001) fires before JavaScript's stack overflows. */
const STACK_MB = 64;

interface Failure {
  step: Step;
  error: Error;
}

/** The main thread's handle on one run of worker.ts. */
export class EngineThread {
  /** False if the thread ended first: it failed, or another process won the directory. */
  readonly started: Promise<boolean>;
  readonly #exited: Promise<void>;
  readonly #worker: Worker;
  #failure: Failure | undefined;
  #running = true;

  constructor(setup: Setup) {
    const worker = new Worker(new URL("./worker.js", import.meta.url), {
      workerData: setup,
      resourceLimits: { stackSizeMb: STACK_MB },
      // The parent's flags and NODE_OPTIONS (--input-type, loaders, agents) are not meant for this thread.
      execArgv: [],
      env: {},
    });
    this.#worker = worker;
    worker.on("error", (error) => {
      this.#failure ??= { step: "run", error };
    });
    this.#exited = new Promise((resolve) => {
      worker.once("exit", () => {
        this.#running = false;
        resolve();
      });
    });
    this.started = new Promise((resolve) => {
      worker.once("exit", () => resolve(false));
      worker.on("message", (report: Report) => {
        if (report.type === "failed") {
          this.#failure ??= { step: report.step, error: new Error(report.reason) };
        } else {
          // From here on, only open connections keep the process alive.
          worker.unref();
          resolve(true);
        }
      });
    });
  }

  get running(): boolean {
    return this.#running;
  }

  get failure(): Failure | undefined {
    return this.#failure;
  }

  connect(): Link {
    const { port1, port2 } = new MessageChannel();
    this.#worker.postMessage({ type: "connect", port: port2 } satisfies Command, [port2]);
    return portLink(port1);
  }

  /** Resolves when the thread has gone, however it went. */
  async close(): Promise<void> {
    await this.started;
    this.#worker.ref();
    this.#worker.postMessage({ type: "close" } satisfies Command);
    await this.#exited;
  }
}
