import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { range } from "../support/definitions.js";
import { useJournal } from "../support/journal.js";
import { unique, useLab } from "../support/lab.js";

const lab = useLab();
const journal = useJournal(lab);

test.each(["on", "onBatch"])(
  "POI-1: a message that kills its process is parked after five deaths, and alone: %s",
  async (style) => {
    const name = unique("worker");
    const directory = await mkdtemp(join(tmpdir(), "soda-crash-"));
    onTestFinished(() => rm(directory, { recursive: true }));
    const deaths = join(directory, "deaths");
    const argument = JSON.stringify({ options: lab.database.options, name, style, deaths });
    let signal: string | null = "SIGKILL";
    for (let starts = 0; signal && starts < 10; starts++) {
      const child = spawn(process.execPath, ["test/runtime/fixtures/crashing-worker.mjs", argument], {
        stdio: "inherit",
      });
      [, signal] = await once(child, "exit");
    }

    expect(await readFile(deaths, "utf8")).toBe("xxxxx");
    expect(
      await lab.rows(
        "select message_key, attempts, error from soda.held_groups where service_name = $1",
        name,
      ),
    ).toEqual([{ message_key: "k1", attempts: 5, error: expect.stringContaining("stopped 5 times") }]);
    for (const k of range(4)) {
      expect(await journal.read(name, `k${k}`)).toEqual(range(k === 1 ? 13 : 40).filter((n) => n % 4 === k));
    }
  },
);
