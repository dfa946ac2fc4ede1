import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";

const WORKER = new URL("worker.mjs", import.meta.url);

/** The worker processes, each known by its `application_name`. */
export class Workers {
  readonly #running = new Map<string, ChildProcess>();
  readonly #stopped = new Map<string, Promise<void>>();
  readonly #addresses = new Map<string, string>();
  #count = 0;
  #failure: Error | undefined;

  constructor(
    private readonly url: string,
    private readonly log: (line: string) => void,
    private readonly program = { path: WORKER, args: [] as string[] },
  ) {}

  /** Those that have started, and are not stopped. */
  get names(): string[] {
    return [...this.#addresses.keys()].filter((name) => this.isRunning(name));
  }

  /** Where they listen. A stopped one still takes connections. */
  get addresses(): string[] {
    return [...this.#addresses.values()];
  }

  async start(): Promise<void> {
    const name = `worker-${++this.#count}`;
    const env = { ...process.env, DATABASE_URL: `${this.url}?application_name=${name}` };
    const child = fork(this.program.path, this.program.args, { env, execArgv: [] });
    this.#running.set(name, child);
    await new Promise<void>((resolve, reject) => {
      child.on("message", (line: string) => {
        const [word, address = ""] = line.split(" ");
        if (word !== "started") return this.log(`${name} ${line}`);
        this.#addresses.set(name, address);
        resolve();
      });
      child.once("exit", (code, signal) => {
        if (!this.#running.delete(name)) return;
        this.#failure = new Error(`${name} exited by itself, with ${signal ?? `code ${code}`}`);
        reject(this.#failure);
      });
    });
  }

  isRunning(name: string): boolean {
    return this.#running.has(name) && !this.#stopped.has(name);
  }

  async kill(name: string): Promise<void> {
    const child = this.#running.get(name);
    this.#running.delete(name);
    this.#addresses.delete(name);
    if (child?.kill("SIGKILL")) await once(child, "exit");
  }

  /** Returns at once: other faults strike while the worker is stopped. */
  stopFor(name: string, ms: number): void {
    const child = this.#running.get(name);
    child?.kill("SIGSTOP");
    const resumed = sleep(ms).then(() => {
      this.#stopped.delete(name);
      child?.kill("SIGCONT");
    });
    this.#stopped.set(name, resumed);
  }

  /** Waits until at most `most` workers are stopped. Throws if one has died of its own accord. */
  async awaitRunning(most: number): Promise<void> {
    while (this.#stopped.size > most) await Promise.race(this.#stopped.values());
    if (this.#failure) throw this.#failure;
  }

  async killAll(): Promise<void> {
    await Promise.all([...this.#running.keys()].map((name) => this.kill(name)));
  }
}
