import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const home = fileURLToPath(new URL(".", import.meta.url));
const manifest = (...path) => join(home, ...path, "package.json");
const read = (file) => (existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : {});

export const VERSIONS = read(manifest()).dependencies;

/** Returns the Node that runs every contestant, Soda too. */
export function installPeers() {
  const isThere = ([name, version]) => read(manifest("node_modules", name)).version === version;
  if (!Object.entries(VERSIONS).every(isThere)) {
    console.error("Installing the peers, and the Node that they need, into bench/peers/node_modules.");
    // pgmq's package is wanted only for its SQL file, so its peer dependency is left out.
    const flags = ["--no-package-lock", "--legacy-peer-deps", "--no-audit", "--no-fund"];
    execFileSync("npm", ["install", "--prefix", home, ...flags], { cwd: home, stdio: ["ignore", 2, 2] });
  }
  return join(home, "node_modules/node/bin/node");
}
