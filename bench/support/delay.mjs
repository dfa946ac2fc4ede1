// A loopback proxy that holds every byte, in each direction, for half of a round trip.
import { connect, createServer } from "node:net";

const [targetPort, roundTripMs] = process.argv.slice(2).map(Number);

const server = createServer({ noDelay: true }, (client) => {
  const upstream = connect({ port: targetPort, host: "127.0.0.1", noDelay: true });
  for (const [from, to] of [
    [client, upstream],
    [upstream, client],
  ]) {
    from.on("data", (chunk) => setTimeout(() => to.write(chunk), roundTripMs / 2));
    from.on("error", () => {}).on("close", () => setTimeout(() => to.end(), roundTripMs / 2));
  }
}).listen(0, "127.0.0.1", () => process.send(server.address().port));
process.once("disconnect", () => process.exit());
