import type { Socket } from "node:net";
import { Statements } from "./statements.js";

/** Where a commit is cut: before the server gets it, or before the client gets the answer. */
export type CutPoint = "request" | "answer";

/** One connection through a proxy, and the ways in which it can fail. */
export class Link {
  readonly #statements = new Statements();
  #cutAt: CutPoint | undefined;
  #committing = false;
  #bytesLeft = Infinity;
  #silent = false;

  constructor(
    private readonly client: Socket,
    private readonly server: Socket,
    private readonly onStatement: (sql: string, link: Link) => void,
  ) {
    client.on("data", (chunk) => this.#fromClient(chunk));
    server.on("data", (chunk) => (this.#committing ? this.cut() : this.#forward(chunk, server, client)));
    for (const [socket, other] of [
      [client, server],
      [server, client],
    ] as const) {
      socket.on("error", () => {}).on("drain", () => other.resume());
      for (const event of ["end", "close"]) socket.on(event, () => this.#silent || other.destroySoon());
    }
  }

  get application(): string {
    return this.#statements.application;
  }

  get closed(): boolean {
    return this.client.destroyed && this.server.destroyed;
  }

  cut(): void {
    this.client.destroy();
    this.server.destroy();
  }

  cutAtCommit(point: CutPoint): void {
    this.#cutAt = point;
  }

  /** From now on nothing gets through, not even that one side has hung up. */
  silence(): void {
    this.#silent = true;
  }

  /** Goes silent once the client has sent this much more. */
  silenceAfter(bytes: number): void {
    this.#bytesLeft = bytes;
  }

  #fromClient(chunk: Buffer): void {
    for (const { sql, commits, offset } of this.#statements.read(chunk)) {
      this.onStatement(sql, this);
      if (!commits || !this.#cutAt) continue;
      if (this.#cutAt === "answer") this.#committing = true;
      else {
        this.server.write(chunk.subarray(0, offset), () => this.cut());
        this.silence();
        return;
      }
    }
    this.#forward(chunk.subarray(0, Math.min(this.#bytesLeft, chunk.length)), this.client, this.server);
    this.#bytesLeft -= chunk.length;
    if (this.#bytesLeft <= 0) this.silence();
  }

  #forward(chunk: Buffer, from: Socket, to: Socket): void {
    if (!this.#silent && !to.write(chunk)) from.pause();
  }
}
