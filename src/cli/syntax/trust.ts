import type { Command } from "commander";
import { certificate } from "../commands/certificate.js";
import { keepIdentity, newIdentity, showIdentity } from "../commands/identity.js";
import { addPeer, alterPeer, listPeers, removePeer, revokePeer, rotatePeer } from "../commands/peer.js";
import { family, listOption, report } from "./define.js";
import { nonEmpty, wholeNumber } from "./values.js";

/** The commands that say who this database is, and who may talk to it. */
export function addTrustCommands(program: Command): void {
  addPeers(program);
  addIdentity(program);
  report(
    program,
    "certificate",
    "make a certificate, and a private authority if the directory has none",
    "soda certificate office --host office.example.com --dir certificates",
    "soda certificate store-7 --dir certificates",
  )
    .argument("<name>", "its common name, and the name of its files")
    .addOption(
      listOption(
        "--host <name>",
        "a DNS name or IP address that callers dial; repeatable (default: localhost and 127.0.0.1)",
      ),
    )
    .option("--dir <path>", "where ca.crt and ca.key are, and the new files go", nonEmpty, ".")
    .option("--days <n>", "how long it is valid", wholeNumber(1, 36_500), 825)
    .action((name, _, self) => certificate(name, self.optsWithGlobals()));
}

function addPeers(program: Command): void {
  const example = "soda peer add store-7 --allow ledger --json > store-7.json";
  const peer = family(program, "peer", "let other databases send here", example);
  const named = (verb: string, description: string, ...usage: string[]) =>
    report(peer, verb, description, ...usage).argument("<name>", "the peer's name");
  const withRights = (command: Command) =>
    command
      .addOption(listOption("--allow <service...>", "a service here that it may send to"))
      .addOption(listOption("--forward-to <peer...>", "a peer that it may reach through this database"))
      .option(
        "--certificate <name>",
        "accept its credential only with a certificate of this common name",
        nonEmpty,
      );

  withRights(
    named(
      "add",
      "add a peer, and print its credential",
      example,
      "soda peer add store-7 --forward-to office",
    ),
  ).action((name, _, self) => addPeer(name, self.optsWithGlobals()));

  report(peer, "list", "list the peers", "soda peer list").action((_, self) =>
    listPeers(self.optsWithGlobals()),
  );

  withRights(
    named(
      "alter",
      "change what is given; a list replaces the old one",
      "soda peer alter store-7 --allow ledger stock",
    ),
  )
    .option("--no-allow", "allow no service")
    .option("--no-forward-to", "forward to nobody")
    .option("--no-certificate", "ask for no particular certificate")
    .action((name, _, self) => alterPeer(name, self.optsWithGlobals()));

  named(
    "rotate",
    "print a new credential; the old one works until this one is used",
    "soda peer rotate store-7 --json",
  ).action((name, _, self) => rotatePeer(name, self.optsWithGlobals()));
  named(
    "revoke",
    "end a peer's credentials at once; its messages and dialogs wait",
    "soda peer revoke store-7",
  ).action((name, _, self) => revokePeer(name, self.optsWithGlobals()));
  named(
    "remove",
    "remove a peer: fail its dialogs, and keep messages for it as undeliverable",
    "soda peer remove store-7",
  ).action((name, _, self) => removePeer(name, self.optsWithGlobals()));
}

function addIdentity(program: Command): void {
  const identity = report(
    program,
    "identity",
    "show the broker instance, and whether this database is a copy",
    "soda identity",
    "soda identity keep",
  ).action((_, self) => showIdentity(self.optsWithGlobals()));
  report(
    identity,
    "keep",
    "say that this copy replaces the original",
    "soda identity keep",
    "soda identity keep --end-dialogs",
  )
    .option("--end-dialogs", "fail every dialog with another database")
    .action((_, self) => keepIdentity(self.optsWithGlobals()));
  report(
    identity,
    "new",
    "make this copy another database: it loses its peers, remote dialogs and the original's unsent messages",
    "soda identity new",
  )
    .option("--force", "even if it is not known to be a copy")
    .action((_, self) => newIdentity(self.optsWithGlobals()));
}
