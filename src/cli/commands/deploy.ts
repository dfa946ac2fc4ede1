import { printable } from "../../log.js";
import { type ReportOptions, withBroker, withExistingBroker } from "../database.js";
import { loadServices } from "../load-services.js";
import { print, printJson, withProgress } from "../output.js";

/** Unlike a process that starts, an operator means what the module says, even if it is older. */
export async function deploy(module: string, options: ReportOptions & { check?: boolean }): Promise<void> {
  const services = await withProgress("loading the module", loadServices(module));
  const changes = options.check
    ? await withExistingBroker(options, "comparing", (broker) =>
        broker.deploy(services, { check: true, revert: true }),
      )
    : await withBroker(options, (broker) =>
        withProgress("deploying", broker.deploy(services, { revert: true })),
      );

  if (options.json) printJson({ applied: !options.check, changes });
  else if (changes.length === 0) print("The database already has these definitions.");
  else for (const change of changes) print(printable(options.check ? `would ${change}` : change));
  if (options.check && changes.length > 0) process.exitCode = 1;
}
