import type { ReportOptions } from "../database.js";
import { note, print, printJson, printOutcome, table } from "../output.js";
import { change, orCleared, read, requireChange, setUp } from "../owner.js";

interface Options extends ReportOptions {
  allow?: string[] | false;
  forwardTo?: string[] | false;
  certificate?: string | false;
}

interface Peer {
  name: string;
  allow: string[];
  forwardTo: string[];
  certificate: string | null;
  revoked: boolean;
  rotating: boolean;
  contactedAt: Date | null;
}

type Issued = { credential: string };

const PEERS = `
  select name, allow, forward_to as "forwardTo", certificate, revoked, rotating, contacted_at as "contactedAt"
  from soda.peers`;

export async function addPeer(name: string, options: Options): Promise<void> {
  const sql = "select soda.create_peer($1, $2, $3, $4) as credential";
  const [issued] = await setUp(options, (run) => run<Issued>(sql, name, ...rights(options)));
  printCredential(
    options,
    issued,
    `Added peer "${name}". On its side: soda route add ... --credential-file <file>`,
  );
}

export async function rotatePeer(name: string, options: ReportOptions): Promise<void> {
  const [issued] = await change(options, (run) =>
    run<Issued>("select soda.rotate_peer($1) as credential", name),
  );
  printCredential(
    options,
    issued,
    `Rotated peer "${name}". On its side: soda route alter ... --credential-file <file>`,
  );
}

export async function listPeers(options: ReportOptions): Promise<void> {
  const peers = await read<Peer>(options, `${PEERS} order by name`);
  if (options.json) printJson(peers);
  else print(peers.length > 0 ? peerTable(peers) : "No peers.");
}

export async function alterPeer(name: string, options: Options): Promise<void> {
  requireChange("peer alter", rights(options));
  const peers = await change(options, async (run) => {
    await run("select soda.alter_peer($1, $2, $3, $4)", name, ...rights(options));
    return run<Peer>(`${PEERS} where name = $1`, name);
  });
  if (options.json) printJson(peers[0]);
  else print(peerTable(peers));
}

export async function revokePeer(name: string, options: ReportOptions): Promise<void> {
  await change(options, (run) => run("select soda.revoke_peer($1)", name));
  printOutcome(
    options,
    { revoked: name },
    `Revoked peer "${name}". Its messages wait, and "soda peer rotate" lets it back in.`,
  );
}

export async function removePeer(name: string, options: ReportOptions): Promise<void> {
  await change(options, (run) => run("select soda.drop_peer($1)", name));
  printOutcome(
    options,
    { removed: name },
    `Removed peer "${name}". "soda status" lists any messages kept as undeliverable.`,
  );
}

function rights({ allow, forwardTo, certificate }: Options): unknown[] {
  return [orCleared(allow, []), orCleared(forwardTo, []), orCleared(certificate, "")];
}

/** Standard output holds nothing else, so that it can be saved or piped. */
function printCredential({ json }: ReportOptions, issued: Issued | undefined, advice: string): void {
  if (!json) note(advice, "The credential is shown only now:");
  printOutcome({ json }, issued, issued?.credential ?? "");
}

function peerTable(peers: Peer[]): string {
  const rows = peers.map(({ name, allow, forwardTo, certificate, revoked, rotating, contactedAt }) => [
    name,
    revoked ? "revoked" : rotating ? "rotating" : "active",
    allow.join(", ") || "-",
    forwardTo.join(", ") || "-",
    certificate ?? "-",
    contactedAt?.toISOString() ?? "never",
  ]);
  return table(["PEER", "STATE", "ALLOW", "FORWARD TO", "CERTIFICATE", "LAST CONTACT"], rows);
}
