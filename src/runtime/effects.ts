import { SavepointMarks } from "../database/savepoint-marks.js";
import type { Claimed } from "./claim.js";

/** What the handlers of one transaction have done that bears on the messages claimed with theirs. */
export class Effects {
  /** By group. */
  readonly states = new Map<string, unknown>();
  readonly savepoints = new SavepointMarks();
  readonly #log: [subject: string, effect: "ended" | "moved" | "timer"][] = [];
  #bySubject = new Map<string, string>();
  /** Set when a handler has set a timer, so that the host can plan for it. */
  setTimers = false;

  dialogLeft(handle: string, how: "ended" | "moved"): void {
    this.#record(handle, how);
  }

  timerChanged(group: string, name: string): void {
    this.setTimers = true;
    this.#record(`${group} ${name}`, "timer");
  }

  /** Its dialog has been ended, or its timer cleared or set anew. */
  isVoid(message: Claimed): boolean {
    if (this.#log.length === 0) return false;
    if (message.type === "timer") return this.#bySubject.has(`${message.group} ${message.wire}`);
    return this.#bySubject.get(message.handle ?? "") === "ended";
  }

  /** It now belongs to another group, and must go back to the queue. */
  hasMoved(message: Claimed): boolean {
    return this.#bySubject.get(message.handle ?? "") === "moved";
  }

  /** Returns the function that forgets what happened since, for a rollback to a savepoint. */
  readonly mark = (): (() => void) => {
    const length = this.#log.length;
    const states = [...this.states];
    return () => {
      this.#log.splice(length);
      this.#bySubject = new Map(this.#log);
      this.states.clear();
      for (const [group, state] of states) this.states.set(group, state);
    };
  };

  #record(subject: string, effect: "ended" | "moved" | "timer"): void {
    this.#log.push([subject, effect]);
    this.#bySubject.set(subject, effect);
  }
}
