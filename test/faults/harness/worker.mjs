// Runs the services until it is killed, or the harness is gone.
import { connect } from "../../../dist/index.js";
import { services } from "./services.mjs";

process.on("disconnect", () => process.exit());
const broker = await connect({
  url: process.env.DATABASE_URL,
  log: ({ level, message }) => process.send(`${level}: ${message}`),
});
await broker.start(services, { readers: 2 });
process.send("started");
