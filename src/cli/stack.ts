import { fileURLToPath } from "node:url";

const PACKAGE = new URL("../", import.meta.url);
const NOT_THE_USERS = ["node:", "node_modules", "(<anonymous>)", PACKAGE.href, fileURLToPath(PACKAGE)];

export function framesOf(error: unknown): string[] {
  if (!(error instanceof Error)) return [];
  // The message may hold anything, including what looks like a frame.
  const stack = (error.stack ?? "").replace(error.message, "");
  return stack.split("\n").filter((line) => /^\s+at /.test(line));
}

/** Where in the user's own code an error came from. */
export function usersFrames(error: unknown): string[] {
  return framesOf(error).filter((frame) => !NOT_THE_USERS.some((place) => frame.includes(place)));
}
