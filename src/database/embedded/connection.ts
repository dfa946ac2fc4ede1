import { Duplex } from "node:stream";
import type { Link } from "./link.js";
import { int32, packet, SSL_REQUEST } from "./protocol.js";

/** A link dressed as the unconnected `net.Socket` that `pg` expects. */
export class Connection extends Duplex {
  /** True once the engine has answered; false if it went away first. */
  readonly answered: Promise<boolean>;
  readonly #link: Link;

  constructor(link: Link) {
    super({ allowHalfOpen: false });
    this.#link = link;
    this.answered = new Promise((resolve) => {
      let greeted = false;
      link.listen(
        (chunk) => {
          if (greeted) return void this.push(chunk);
          greeted = true;
          resolve(true);
        },
        () => {
          resolve(false);
          this.push(null);
          this.read(0);
        },
      );
    });
    // A socket accepts even while its owner is starting or closing. Asking for TLS is the protocol's one
    // question that commits to nothing, and only a running engine declines it.
    link.send([packet(int32(SSL_REQUEST))]);
  }

  connect(): this {
    process.nextTick(() => this.emit("connect"));
    return this;
  }

  setNoDelay(): this {
    return this;
  }

  setKeepAlive(): this {
    return this;
  }

  ref(): this {
    this.#link.ref();
    return this;
  }

  unref(): this {
    this.#link.unref();
    return this;
  }

  override _read(): void {}

  override _writev(writes: { chunk: Buffer }[], done: () => void): void {
    this.#link.send(writes.map((write) => write.chunk));
    done();
  }

  override _final(done: () => void): void {
    this.#link.end();
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.#link.destroy();
    done(error);
  }
}
