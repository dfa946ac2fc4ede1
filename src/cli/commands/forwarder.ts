import { type CredentialOptions, readCredential } from "../credential.js";
import type { ReportOptions } from "../database.js";
import { CommandError } from "../failure.js";
import { print, printJson, printOutcome, table } from "../output.js";
import { change, orCleared, type Run, read, requireChange, setUp } from "../owner.js";

interface Options extends ReportOptions, CredentialOptions {
  address?: string;
  mirror?: string | false;
}

interface Forwarder {
  name: string;
  address: string;
  mirror: string | null;
  link: number;
}

const FORWARDERS = "select name, address, mirror_address as mirror, link_id as link from soda.forwarders";

export async function addForwarder(name: string, options: Options): Promise<void> {
  if (options.credential === undefined && options.credentialFile === undefined) {
    const hint =
      'Run "soda peer add" at the forwarder, and give its result with --credential-file or --credential.';
    throw new CommandError("usage", "a forwarder needs a credential", hint);
  }
  const values = await settings(options);
  const forwarder = await setUp(options, (run) => store(run, "create_forwarder", name, values));
  printOutcome(
    options,
    forwarder,
    `Added forwarder "${name}". A route through it has the address forwarder:${name}/<peer>`,
  );
}

export async function alterForwarder(name: string, options: Options): Promise<void> {
  const values = await settings(options);
  requireChange("forwarder alter", values);
  const forwarder = await change(options, (run) => store(run, "alter_forwarder", name, values));
  printOutcome(options, forwarder, `Changed forwarder "${name}".`);
}

export async function listForwarders(options: ReportOptions): Promise<void> {
  const forwarders = await read<Forwarder>(options, `${FORWARDERS} order by name`);
  if (options.json) return printJson(forwarders);
  const rows = forwarders.map(({ name, address, mirror, link }) => [
    name,
    address,
    mirror ?? "-",
    String(link),
  ]);
  print(rows.length > 0 ? table(["FORWARDER", "ADDRESS", "MIRROR", "LINK"], rows) : "No forwarders.");
}

export async function removeForwarder(name: string, options: ReportOptions): Promise<void> {
  await change(options, (run) => run("select soda.drop_forwarder($1)", name));
  printOutcome(options, { removed: name }, `Removed forwarder "${name}".`);
}

async function settings(options: Options): Promise<unknown[]> {
  return [options.address, await readCredential(options), orCleared(options.mirror, "")];
}

async function store(
  run: Run,
  routine: string,
  name: string,
  values: unknown[],
): Promise<Forwarder | undefined> {
  await run(`select soda.${routine}($1, $2, $3, $4)`, name, ...values);
  return (await run<Forwarder>(`${FORWARDERS} where name = $1`, name))[0];
}
