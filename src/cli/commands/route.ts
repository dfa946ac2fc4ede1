import { shellWord } from "../../broker/administration/wording.js";
import { type CredentialOptions, readCredential } from "../credential.js";
import type { ReportOptions } from "../database.js";
import { CommandError } from "../failure.js";
import { print, printJson, printOutcome, table } from "../output.js";
import { change, orCleared, type Run, read, requireChange, setUp } from "../owner.js";

interface Options extends ReportOptions, CredentialOptions {
  address?: string;
  mirror?: string | false;
  /** In milliseconds. */
  lifetime?: number;
  brokerInstance?: string;
  allow?: string[] | false;
}

interface Route {
  name: string;
  service: string | null;
  address: string;
  mirror: string | null;
  brokerInstance: string | null;
  partition: number | null;
  expiresAt: Date | null;
  expired: boolean;
  paused: boolean;
  allow: string[];
  link: number | null;
}

const ROUTES = `
  select name, remote_service_name as service, address, mirror_address as mirror, broker_instance as "brokerInstance",
    partition, lifetime as "expiresAt", coalesce(lifetime <= now(), false) as expired, paused, allow, link_id as link
  from soda.routes`;

const SETTINGS = `name => $1, address => $2, credential => $3, broker_instance => $4,
  lifetime => make_interval(secs => $5::float8 / 1000), mirror_address => $6, allow => $7, paused => $8`;

export async function addRoute(
  name: string,
  options: Options & { service?: string; anyService?: boolean; partition?: number; paused?: boolean },
): Promise<void> {
  const { service, anyService, partition, paused } = options;
  if (service === undefined && !anyService)
    throw new CommandError(
      "usage",
      "say which service the route is for",
      "Give --service NAME, or --any-service.",
    );
  const values = [...(await settings(options)), paused, service, partition];
  const route = await setUp(options, (run) =>
    store(run, `soda.create_route(${SETTINGS}, service => $9, partition => $10)`, name, values),
  );
  const pausedBecause =
    route.paused && !paused
      ? "It takes over keys whose earlier posts may still wait in another database, and new ones must not overtake those."
      : null;
  const why = pausedBecause
    ? [`It began paused. ${pausedBecause}`, "Let that handle what it has been sent first."]
    : [];
  printOutcome(
    options,
    { ...route, pausedBecause },
    `Added ${describe(route)}.`,
    ...why,
    ...nextSteps(route),
  );
}

export async function alterRoute(
  name: string,
  options: Options & { pause?: boolean; resume?: boolean },
): Promise<void> {
  const values = [...(await settings(options)), options.resume ? false : options.pause];
  requireChange("route alter", values);
  const route = await change(options, (run) => store(run, `soda.alter_route(${SETTINGS})`, name, values));
  printOutcome(options, route, `Changed ${describe(route)}.`, ...nextSteps(route));
}

export async function listRoutes(options: ReportOptions): Promise<void> {
  const routes = await read<Route>(options, `${ROUTES} order by remote_service_name, partition, name`);
  if (options.json) return printJson(routes);
  const rows = routes.map((route) => [
    route.name,
    route.service ?? "(any)",
    route.address + (route.mirror ? ` or ${route.mirror}` : ""),
    route.partition?.toString() ?? "-",
    stateOf(route),
    route.expiresAt?.toISOString() ?? "-",
    route.allow.join(", ") || "-",
  ]);
  print(
    rows.length > 0
      ? table(["ROUTE", "SERVICE", "ADDRESS", "PARTITION", "STATE", "EXPIRES", "ALLOW"], rows)
      : "No routes.",
  );
}

export async function removeRoute(name: string, options: ReportOptions): Promise<void> {
  await change(options, (run) => run("select soda.drop_route($1)", name));
  printOutcome(options, { removed: name }, `Removed route "${name}".`);
}

async function settings(options: Options): Promise<unknown[]> {
  const { address, brokerInstance, lifetime, mirror, allow } = options;
  return [
    address,
    await readCredential(options),
    brokerInstance,
    lifetime,
    orCleared(mirror, ""),
    orCleared(allow, []),
  ];
}

async function store(run: Run, call: string, name: string, values: unknown[]): Promise<Route> {
  await run(`select ${call}`, name, ...values);
  const [route] = await run<Route>(`${ROUTES} where name = $1`, name);
  if (route) return route;
  throw new CommandError("interrupted", `route "${name}" was removed meanwhile`, 'See "soda route list".');
}

function describe({ name, service, address }: Route): string {
  return `route "${name}": ${service === null ? "any other service" : `service "${service}"`} at ${address}`;
}

function stateOf(route: Route): string {
  if (route.expired) return "expired";
  if (route.paused) return "paused";
  return lacksCredential(route) ? "no credential" : "active";
}

function lacksCredential({ link, address }: Route): boolean {
  return link === null && address !== "LOCAL";
}

function nextSteps(route: Route): string[] {
  const alter = `soda route alter ${shellWord(route.name)}`;
  return [
    ...(route.paused ? [`While it is paused, its messages wait here. To resume: ${alter} --resume`] : []),
    ...(lacksCredential(route)
      ? [`It has no credential, so its messages wait here until: ${alter} --credential-file <file>`]
      : []),
  ];
}
