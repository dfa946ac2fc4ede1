import type { PeekedMessage } from "../../index.js";
import { printable } from "../../log.js";
import { type ReportOptions, withExistingBroker } from "../database.js";
import { note, print, printJson, shortened } from "../output.js";

const SHOWN_CHARACTERS = 1_000;
const SHOWN_BYTES = 48;

export async function peek(
  queue: string,
  options: ReportOptions & { limit: number; discarded?: boolean },
): Promise<void> {
  const messages = await withExistingBroker(options, "reading the queue", (broker) =>
    broker.peek(queue, { limit: options.limit, discarded: options.discarded }),
  );
  if (options.json) return printJson(messages.map(withBase64));
  if (messages.length === 0) {
    return print(
      printable(
        options.discarded
          ? `No discarded messages are kept for "${queue}".`
          : `Queue "${queue}" has no messages.`,
      ),
    );
  }
  print(messages.map((message) => linesOf(message).map(printable).join("\n")).join("\n\n"));
  if (messages.length === options.limit) note("There may be more: raise --limit.");
}

function withBase64(message: PeekedMessage): object {
  return message.format === "bytes" ? { ...message, body: message.body.toString("base64") } : message;
}

function linesOf(message: PeekedMessage): string[] {
  const { id, type, service, state, enqueuedAt, key, topic, dialog, group, error } = message;
  const properties = message.properties && JSON.stringify(message.properties);
  const fields = { key, topic, with: properties, dialog, group, error, body: bodyOf(message) };
  return [
    `${id}  ${type} for ${service}  ${state}  ${enqueuedAt.toISOString()}`,
    ...Object.entries(fields).flatMap(([name, value]) =>
      value === null ? [] : `  ${name.padEnd(6)}  ${shortened(value, SHOWN_CHARACTERS)}`,
    ),
  ];
}

function bodyOf({ format, body }: PeekedMessage): string | null {
  if (format === "json") return JSON.stringify(body);
  if (format !== "bytes") return body;
  return `${body.length} bytes: ${shortened(body.toString("hex", 0, SHOWN_BYTES + 1), 2 * SHOWN_BYTES)}`;
}
