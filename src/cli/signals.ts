import { constants } from "node:os";
import { CommandError } from "./failure.js";
import { note } from "./output.js";

/** Aborted by the first SIGINT or SIGTERM. A second one exits at once. */
export function stopSignal(): AbortSignal {
  const controller = new AbortController();
  for (const name of ["SIGINT", "SIGTERM"] as const) {
    process.on(name, () => {
      if (controller.signal.aborted) process.exit(128 + constants.signals[name]);
      note(`Stopping on ${name}. A second signal exits at once.`);
      controller.abort(new CommandError("interrupted", `stopped by ${name}`, "Run it again to finish."));
    });
  }
  return controller.signal;
}
