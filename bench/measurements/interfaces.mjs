import { messages } from "../interfaces/inputs.mjs";
import { clearStage, openStage } from "../interfaces/stage.mjs";
import { scaled, seconds } from "../support/tools.mjs";

// An interface's cells share a process, and so a host and a client.
let stage;
let client;

/**
 * A file under interfaces/ exports `cells`, and perhaps `open(stage)` for its client and `close(job)` to end a run.
 * A cell has a `feature`, a `size` and perhaps a `unit`. With `perCall` its time is not divided by the size, which
 * should make no difference to it. It has these functions:
 *
 *   inputs(size, round)  makes `job.items`, by default mixed messages
 *   prepare(job)         optional, and not timed
 *   each(job, item)      timed, and stopped at the cap; or else all(job), which does every item at once
 *   finish(job)          optional, and timed: waits for the host's part
 *   check(job)           throws unless the work took effect, given `job.done` and `job.results`
 */
export async function bothSizes({ location, scale, cap, file, feature }) {
  const { cells, open, close } = await import(`../interfaces/${file}.mjs`);
  const cell = cells.find((cell) => cell.feature === feature);
  stage ??= await openStage(location);
  client ??= await open?.(stage);
  const size = scaled(cell.size, scale);
  const runs = [];
  // The first run warms up.
  for (const [round, count] of [size, size, 10 * size].entries()) {
    const job = { ...stage, ...client, cap, round, items: (cell.inputs ?? messages)(count, round) };
    await cell.prepare?.(job);
    await stage.tidy();
    const elapsed = await timed(cell, job);
    await cell.check(job);
    await close?.(job);
    await clearStage(stage);
    const share = job.done.length / job.items.length;
    runs.push({ micros: (1e6 * elapsed) / (cell.perCall ? 1 : count * share), capped: share < 1 });
  }
  const [, small, large] = runs;
  return { small: small.micros, large: large.micros, capped: small.capped || large.capped };
}

async function timed({ each, all, finish }, job) {
  const start = seconds();
  if (all) job.results = await all(job);
  else {
    job.results = [];
    for (const item of job.items) {
      job.results.push(await each(job, item));
      if (seconds() - start > job.cap / 2) break;
    }
  }
  job.done = all ? job.items : job.items.slice(0, job.results.length);
  await finish?.(job);
  return job.ownSeconds ?? seconds() - start;
}
