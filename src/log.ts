/** Something that happened in the background, where there is no caller to tell. */
export interface LogEntry {
  readonly level: "info" | "warn" | "error";
  readonly message: string;
  readonly error?: unknown;
}

export type Log = (entry: LogEntry) => void;

/** Messages quote users' text, which must not forge a line or drive the terminal. */
export function printable(text: string): string {
  return text.replace(/\p{Cc}/gu, (character) =>
    character === "\n" ? "\\n" : `\\x${character.charCodeAt(0).toString(16).padStart(2, "0")}`,
  );
}

export const logToStderr: Log = ({ level, message }) =>
  console.error("soda %s: %s", level, printable(message));
