// This file imports nothing, so that none of the package's dependencies is loaded already.
export async function importTime() {
  const start = performance.now();
  await import("pg-soda");
  return { value: performance.now() - start };
}
