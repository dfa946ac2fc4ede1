import type { TestProject } from "vitest/node";
import { scratchDirectory, startCluster } from "./cluster.js";

declare module "vitest" {
  interface ProvidedContext {
    backend:
      | { engine: "postgres"; url: string; superuserUrl: string }
      | { engine: "embedded"; directory: string };
  }
}

/** Vitest calls this once for each project that has tests to run, and the result when the run ends. */
export default async function setup(project: TestProject): Promise<() => Promise<void>> {
  if (project.name === "postgres") {
    const { url, superuserUrl, stop } = await startCluster();
    project.provide("backend", { engine: "postgres", url, superuserUrl });
    return stop;
  }
  const { path, remove } = await scratchDirectory();
  project.provide("backend", { engine: "embedded", directory: path });
  return remove;
}
