/** A message. Ids rise in the order of sending. A stream is a key, or one direction of a dialog. */
export type Token = readonly [id: number, stream: string, group: string];

/** One transaction of a producer. Its tokens include the replies that its messages call for. */
export interface Send {
  readonly outcome: "acknowledged" | "in doubt" | "refused";
  readonly tokens: readonly Token[];
}

/** What one call of a handler committed. */
export interface Effect {
  readonly transaction: number;
  /** The transactions that were still running when it wrote, as PostgreSQL's `xmin:xmax:running,...`. */
  readonly snapshot: string;
  readonly tokens: readonly Token[];
}

/** Something that no run between databases may show, whatever its effects. */
export interface Finding {
  readonly kind: "failed" | "discarded" | "copy" | "left over" | "deadlocked" | "restless";
  readonly detail: string;
}

export interface History {
  readonly sends: readonly Send[];
  /** In the order they were written. */
  readonly effects: readonly Effect[];
  /** The groups that were parked at any time, each with its error. */
  readonly parked: readonly string[];
  readonly findings?: readonly Finding[];
}
