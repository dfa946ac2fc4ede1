// The receiving database's host, in a process of its own as it would be anywhere.
import { open } from "./soda.mjs";

process.once("disconnect", () => process.exit());
process.once("message", async ({ location, settings, handles }) => {
  const { broker, consume } = await open(location, settings);
  if (handles) await consume(() => {});
  process.send(await broker.listen({ port: 0 }));
});
