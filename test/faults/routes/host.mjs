// Runs one site's services and links until it is killed, or the harness is gone.
import { connect } from "../../../dist/index.js";
import { servicesOf } from "./services.mjs";

process.on("disconnect", () => process.exit());
const broker = await connect({
  url: process.env.DATABASE_URL,
  log: ({ level, message }) => process.send(`${level}: ${message}`),
});
await broker.start(servicesOf(process.argv[2]), { readers: 2 });
process.send(`started ${await broker.listen({ port: 0 })}`);
