import { existsSync, readFileSync } from "node:fs";

/** Returns the function that gives the share of the processors' time since now that a hypervisor took. Only Linux says. */
export function watchSteal() {
  if (!existsSync("/proc/stat")) return () => 0;
  const read = () => readFileSync("/proc/stat", "utf8").split(/\s+/, 9).slice(1).map(Number);
  const before = read();
  return () => {
    const spent = read().map((ticks, i) => ticks - before[i]);
    return spent[7] / spent.reduce((sum, ticks) => sum + ticks);
  };
}
