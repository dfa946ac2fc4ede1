import { Pin } from "../database/pin.js";
import { BEGIN, type Session } from "../database/session.js";
import { endOfProcedure } from "./session-state.js";

const LAUNCH = "select *, current_setting('role') as role from soda.launch";

/** soda.launch sets these, and the embedded engine keeps with a connection only the settings that it names. */
const CLAIM_SETTINGS =
  "select set_config('soda.activated', '', false), set_config('soda.host_role', '', false)";

export interface Launch {
  statement: string;
  slot: number | string;
  message_id: string;
  /** The role that the session now has. */
  role: string;
}

/** The steps of one activation. They need one server session, since the procedure may commit. */
export interface ProcedureSlot {
  /** Undefined if there is no work, or no free slot. */
  launch(queueId: number, singly: boolean): Promise<Launch | undefined>;
  call(statement: string): Promise<unknown>;
  /** Never throws: a slot that cannot be given back goes with its connection. */
  land(queueId: number, launch: Launch): Promise<unknown>;
}

export function procedureSlot(session: Session): ProcedureSlot {
  return session.pooled ? throughPooler(session) : direct(session);
}

function direct(session: Session): ProcedureSlot {
  return {
    async launch(queueId, singly) {
      session.send(BEGIN);
      session.send(CLAIM_SETTINGS);
      const launching = session.query<Launch>(`${LAUNCH}($1, $2)`, [queueId, singly]);
      const [{ rows }] = await Promise.all([launching, session.query("commit")]);
      return rows[0];
    },
    call: (statement) => session.script(statement),
    land: (queueId, { slot }) =>
      Promise.all([
        session.query("select soda.land($1, $2)", [queueId, slot]),
        session.query(endOfProcedure(session)),
      ]).catch(() => {
        session.broken = true;
      }),
  };
}

function throughPooler(session: Session): ProcedureSlot {
  const pin = new Pin(session);
  return {
    async launch(queueId, singly) {
      const [launch] = await pin.run(BEGIN, `${LAUNCH}(${queueId}, ${singly})`, "commit");
      if (!launch) await pin.release();
      return launch as Launch | undefined;
    },
    // With no Sync to commit the procedure's last transaction, BEGIN takes it over.
    call: (statement) => pin.run(statement, "begin", "commit"),
    land: (queueId, { slot }) =>
      pin
        .run(BEGIN, `select soda.land(${queueId}, ${slot})`, endOfProcedure(session), "commit")
        .then(() => pin.release())
        .catch(() => {}),
  };
}
