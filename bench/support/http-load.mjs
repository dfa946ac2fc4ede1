import { once } from "node:events";
import net from "node:net";

/** One keep-alive connection, with one request at a time. Node's own client would take more of the cores than a server. */
export async function openConnection(url) {
  const { port, hostname } = new URL(url);
  const socket = net.connect({ port, host: hostname, noDelay: true }).setEncoding("latin1");
  await once(socket, "connect");
  let received = "";
  let answer;
  socket.on("data", (text) => {
    received += text;
    const start = received.indexOf("\r\n\r\n") + 4;
    const [, length] = /content-length: (\d+)/i.exec(received.slice(0, start)) ?? [];
    if (
      start < 4 ||
      !(length ? received.length >= start + Number(length) : received.endsWith("\r\n0\r\n\r\n"))
    )
      return;
    if (!received.startsWith("HTTP/1.1 20")) throw new Error(received);
    answer(received.slice(start));
    received = "";
  });
  return (path, headers, body) =>
    new Promise((resolve) => {
      answer = resolve;
      socket.write(
        `POST ${path} HTTP/1.1\r\nhost: ${hostname}\r\n${headers}content-length: ${body.length}\r\n\r\n${body}`,
      );
    });
}
