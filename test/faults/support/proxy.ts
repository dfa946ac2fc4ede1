import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";
import { Link } from "./link.js";

export type FaultyProxy = Awaited<ReturnType<typeof startProxy>>;

/** A loopback proxy to a PostgreSQL server, whose connections a test can break. */
export async function startProxy(targetPort: number) {
  let links: Link[] = [];
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
    const upstream = connect({ port: proxy.targetPort, host: "127.0.0.1", noDelay: true });
    const link = new Link(client, upstream, (sql) => proxy.onStatement?.(sql, link));
    if (proxy.unreachable) link.silence();
    links = [...proxy.links, link];
  }).listen(0, "127.0.0.1");
  await once(server, "listening");

  const proxy = {
    port: (server.address() as AddressInfo).port,
    targetPort,
    /** New connections are accepted, and never answered. */
    unreachable: false,
    /** Called for each statement, before the server gets it. */
    onStatement: undefined as ((sql: string, link: Link) => void) | undefined,
    get links(): Link[] {
      return links.filter((link) => !link.closed);
    },
    async close(): Promise<void> {
      for (const link of links) link.cut();
      await once(server.close(), "close");
    },
  };
  return proxy;
}

/** The URL with these loopback ports as its servers. */
export function viaPorts(url: string, ...ports: number[]): string {
  return url.replace(/@[^/]*/, `@${ports.map((port) => `127.0.0.1:${port}`).join(",")}`);
}
