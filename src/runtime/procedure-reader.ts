import { BEGIN, type Session } from "../database/session.js";
import { hasCode } from "../database/translate-error.js";
import { DEFAULT_RETRY } from "../definitions/service.js";
import { describeError } from "../errors.js";
import type { Progress } from "./crew.js";
import { afterFailure, holdGroup, logFailure } from "./holds.js";
import type { Station } from "./station.js";

/** What soda.receive reports to an activated procedure's host. */
interface Receipt {
  queue: string;
  taken: number;
  group: string;
  id: string;
  attempts: number;
}

interface Launch {
  statement: string;
  slot: number;
  message_id: string;
}

/** Runs a queue's activated procedure, again and again while the queue has work for it. */
export class ProcedureReader {
  /** After a failure with several messages in hand, each receive returns one, to find which it was. */
  #singly = false;

  constructor(
    private readonly station: Station,
    private readonly queueId: number,
  ) {}

  async read(progress: Progress): Promise<void> {
    const { database, supervisor } = this.station;
    for (let more = true; more && !supervisor.stopping; ) {
      more = await database.readers.use(async (session) => {
        progress.searching();
        session.send(BEGIN);
        const launching = session.query<Launch>("select * from soda.launch($1, $2)", [
          this.queueId,
          this.#singly,
        ]);
        const [{ rows }] = await Promise.all([launching, session.query("commit")]);
        const [launch] = rows;
        const again = progress.searched(launch !== undefined);
        return launch ? this.#run(session, launch) : again;
      });
    }
  }

  /** Returns whether the procedure got any message. */
  async #run(session: Session, { statement, slot, message_id }: Launch): Promise<boolean> {
    const { database, supervisor, queue } = this.station;
    let received = false;
    let last: Receipt | undefined;
    const listen = ({ code, message = "" }: { code?: string | undefined; message?: string | undefined }) => {
      if (code !== "SB000") return database.log({ level: "info", message: `${statement}: ${message}` });
      const receipt: Receipt = JSON.parse(message);
      received ||= receipt.queue === queue;
      if (receipt.taken > 0) last = receipt;
    };
    const note = (error: string | null) =>
      session.query("select soda.note_activation($1, $2, $3)", [this.queueId, message_id, error]);

    session.client.on("notice", listen);
    const withdraw = supervisor.onAbort(() => void supervisor.interrupt(session, true));
    try {
      await session.script(statement);
      this.#singly = false;
      if (!received) await note(null);
    } catch (error) {
      if (session.broken || supervisor.stopping || hasCode(error, "queue_disabled")) throw error;
      if (!session.failure?.transient && !(last && (await this.#blame(session, last, error)))) {
        database.log({
          level: "error",
          message: `${statement} failed for queue "${queue}": ${describeError(error)}`,
          error,
        });
        await note(describeError(error));
      }
    } finally {
      withdraw();
      session.client.off("notice", listen);
      await session.query("select soda.land($1, $2)", [this.queueId, slot]).catch(() => {
        session.broken = true;
      });
    }
    return last !== undefined;
  }

  /** False if the procedure had already committed its last message, and failed for some other reason. */
  async #blame(session: Session, receipt: Receipt, error: unknown): Promise<boolean> {
    if (receipt.taken > 1) {
      this.#singly = true;
      return true;
    }
    const hold = afterFailure(DEFAULT_RETRY, receipt.attempts, error);
    session.send(BEGIN);
    const [token] = await Promise.all([
      holdGroup(session, receipt.queue, receipt, hold),
      session.query("commit"),
    ]);
    if (token === null) return false;
    logFailure(
      this.station.database.log,
      `message ${receipt.id} of queue "${receipt.queue}"`,
      receipt.group,
      hold,
    );
    this.station.expectTimers();
    return true;
  }
}
