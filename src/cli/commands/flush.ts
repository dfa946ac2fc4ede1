import { counted } from "../../broker/administration/wording.js";
import type { FlushOptions } from "../../index.js";
import { type ReportOptions, withExistingBroker } from "../database.js";
import { log, printOutcome } from "../output.js";
import { readTls, type TlsFiles } from "../pem-files.js";

export async function flush(options: ReportOptions & FlushOptions & TlsFiles): Promise<void> {
  const tls = await readTls(options);
  const flushed = await withExistingBroker({ ...options, tls, log }, "sending", (broker) =>
    broker.flush({ timeout: options.timeout, forwarded: options.forwarded }),
  );
  const done = `Nothing is left to send${options.forwarded ? ", though a forwarder may still keep some" : ""}.`;
  const rejected = `Rejected by the far side, now or earlier, and kept here: ${counted(flushed.rejected, "message")}. See: soda status`;
  printOutcome(options, flushed, done, ...(flushed.rejected > 0 ? [rejected] : []));
}
