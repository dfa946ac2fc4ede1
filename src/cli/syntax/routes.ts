import { type Command, Option } from "commander";
import { flush } from "../commands/flush.js";
import { addForwarder, alterForwarder, listForwarders, removeForwarder } from "../commands/forwarder.js";
import { listLinks, removeLink } from "../commands/link.js";
import { addRoute, alterRoute, listRoutes, removeRoute } from "../commands/route.js";
import { family, listOption, report, withCredential, withTls } from "./define.js";
import { LARGEST_INT, milliseconds, uuid, wholeNumber } from "./values.js";

const ADDRESS = "https://host:port, peer:NAME, forwarder:NAME/PEER or LOCAL";
const MIRROR = "a second URL of the same database, tried when the first fails";

/** The commands that say where messages go. */
export function addRouteCommands(program: Command): void {
  addRoutes(program);
  addForwarders(program);
  addLinks(program);
  withTls(
    report(
      program,
      "flush",
      "wait until other databases have what was sent to them",
      "soda flush --timeout 5m",
    ),
  )
    .option("--timeout <duration>", "exit 1 after this long (default: 30s)", milliseconds)
    .option("--forwarded", "take a forwarder's word, and do not wait for the far side to collect")
    .action((_, self) => flush(self.optsWithGlobals()));
}

function addRoutes(program: Command): void {
  const example =
    "soda route add office --service ledger --address https://office:4022 --credential-file office.json";
  const route = family(program, "route", "send a service's messages to another database", example);
  const withSettings = (command: Command) =>
    withCredential(command)
      .argument("<name>", "the route's name")
      .option("--mirror <url>", MIRROR)
      .option("--lifetime <duration>", "how long from now the route lasts, such as 30d", milliseconds)
      .option("--broker-instance <id>", "the database that it must lead to", uuid)
      .addOption(
        listOption("--allow <service...>", "a service here that the far side may send to, besides replying"),
      );

  withSettings(
    report(
      route,
      "add",
      "add a route",
      example,
      "soda route add store-7 --service prices --address peer:store-7",
    )
      .option("--service <name>", "the service that it leads to")
      .addOption(
        new Option("--any-service", "every service that is neither here nor routed").conflicts("service"),
      )
      .requiredOption("--address <address>", ADDRESS),
  )
    .option(
      "--partition <n>",
      "its number among the routes that share the service's keys",
      wholeNumber(0, LARGEST_INT),
    )
    .option("--paused", "hold its messages here until it is resumed")
    .action((name, _, self) => addRoute(name, self.optsWithGlobals()));

  report(route, "list", "list the routes", "soda route list").action((_, self) =>
    listRoutes(self.optsWithGlobals()),
  );

  withSettings(
    report(
      route,
      "alter",
      "change what is given; --allow replaces the list",
      "soda route alter office --credential-file - < rotated.json",
      "soda route alter office --resume",
    ).option("--address <address>", ADDRESS),
  )
    .option("--no-allow", "allow the far side only to reply")
    .option("--no-mirror", "remove the mirror address")
    .addOption(new Option("--pause", "hold new messages here").conflicts("resume"))
    .option("--resume", "let them go")
    .action((name, _, self) => alterRoute(name, self.optsWithGlobals()));

  report(route, "remove", "remove a route; dialogs that took it go on", "soda route remove office")
    .argument("<name>", "the route's name")
    .action((name, _, self) => removeRoute(name, self.optsWithGlobals()));
}

function addForwarders(program: Command): void {
  const example = "soda forwarder add relay --address https://relay:4022 --credential-file relay.json";
  const forwarder = family(
    program,
    "forwarder",
    "reach databases through one that keeps messages for them",
    example,
  );
  const named = (verb: string, description: string, usage: string) =>
    report(forwarder, verb, description, usage).argument(
      "<name>",
      "the forwarder's name, as in forwarder:NAME/PEER",
    );

  withCredential(named("add", "add a forwarder for hosts here to dial", example))
    .requiredOption("--address <url>", "where it listens")
    .option("--mirror <url>", MIRROR)
    .action((name, _, self) => addForwarder(name, self.optsWithGlobals()));

  report(forwarder, "list", "list the forwarders", "soda forwarder list").action((_, self) =>
    listForwarders(self.optsWithGlobals()),
  );

  withCredential(
    named("alter", "change what is given", "soda forwarder alter relay --address https://relay2:4022"),
  )
    .option("--address <url>", "where it listens")
    .option("--mirror <url>", MIRROR)
    .option("--no-mirror", "remove the mirror address")
    .action((name, _, self) => alterForwarder(name, self.optsWithGlobals()));

  named("remove", "remove a forwarder that no route uses", "soda forwarder remove relay").action(
    (name, _, self) => removeForwarder(name, self.optsWithGlobals()),
  );
}

function addLinks(program: Command): void {
  const link = family(program, "link", "see the exchange with each other database", "soda link list");
  report(link, "list", "list the links, and why nothing passes", "soda link list").action((_, self) =>
    listLinks(self.optsWithGlobals()),
  );
  report(
    link,
    "remove",
    "give up on a database: fail its dialogs, and keep its messages as undeliverable",
    "soda link remove 3",
  )
    .argument("<id>", 'from "soda link list"', wholeNumber(1, LARGEST_INT))
    .action((id, _, self) => removeLink(id, self.optsWithGlobals()));
}
