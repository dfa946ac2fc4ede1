import pg from "pg";

/** The driver's client, with a step of our own around its `connect`. */
export abstract class DriverClient extends pg.Client {
  constructor(config: pg.ClientConfig) {
    super(config);
    // A connection can fail before its owner listens, which would be an uncaught exception. Its next
    // statement reports it.
    this.on("error", () => {});
  }

  protected abstract open(connect: () => Promise<unknown>): Promise<void>;

  override connect(): Promise<pg.Client>;
  override connect(done: (error: Error) => void): void;
  override connect(done?: (error: Error) => void): Promise<pg.Client> | undefined {
    const connected = this.open(() => super.connect());
    if (!done) return connected.then(() => this);
    connected.then(() => (done as () => void)(), done);
    return undefined;
  }
}

/** What the driver keeps on a client and leaves out of its types. */
export function internalsOf(client: pg.Client) {
  return client as unknown as { processID: number; secretKey: number; readyForQuery: boolean };
}
