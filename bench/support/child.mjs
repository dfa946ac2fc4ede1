// Runs measurements until its parent lets go. It ends by exiting, so no contestant's shutdown is waited for.
process.once("disconnect", () => process.exit());
process.on("message", async ({ run, args }) => {
  const [file, name] = run.split(".");
  const measurements = await import(`../measurements/${file}.mjs`);
  process.send((await measurements[name](args)) ?? {});
});
