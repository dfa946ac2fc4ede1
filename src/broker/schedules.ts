import type { MessageType } from "../definitions/message-type.js";
import { checkCall } from "../definitions/options.js";
import { describeError, SodaError } from "../errors.js";
import { type Channel, toBytes } from "./channel.js";
import { checkKey } from "./post.js";
import { inCallOrder } from "./send-order.js";

export interface ScheduleOptions {
  /** Five fields, or six with the seconds first: `"0 9 * * MON-FRI"`. */
  cron: string;
  /** An IANA name, such as `"Europe/Paris"`. The default is UTC. */
  timeZone?: string;
  /** The default is the schedule's name, so that one run never overlaps the next. */
  key?: string;
}

const SET_SCHEDULE = "select soda.set_schedule($1, $2, $3, $4, $5, $6::bytea, $7, $8)";

export async function schedule(
  channel: Channel,
  name: string,
  service: string,
  type: MessageType,
  body: unknown,
  options: ScheduleOptions,
): Promise<void> {
  checkCall("schedule()", options, { cron: true, timeZone: true, key: true });
  const { cron, timeZone = "UTC", key = name } = options ?? {};
  await nextTime(cron, timeZone, new Date());
  await inCallOrder(channel, { type, bodies: [body] }, ([wire]) =>
    channel.query(SET_SCHEDULE, [
      name,
      cron,
      service,
      checkKey(key),
      type.name,
      toBytes(wire),
      timeZone,
      type.fingerprint,
    ]),
  );
}

/** The first time that the pattern gives, later than `after`. */
export async function nextTime(cron: string, timeZone: string, after: Date): Promise<Date> {
  const { Cron } = await import("croner");
  try {
    // Croner takes such text for a single moment, after which the schedule would count as broken.
    if (String(cron).includes(":")) throw new Error("it is a time, which postLater takes");
    const next = new Cron(cron, { timezone: timeZone }).nextRun(after);
    if (next) return next;
    throw new Error("it never comes round");
  } catch (cause) {
    const problem = `cannot use the cron pattern "${cron}" in time zone "${timeZone}": ${describeError(cause)}`;
    const hint =
      'Give five fields, such as "0 9 * * MON-FRI", and an IANA time zone, such as "Europe/Paris".';
    throw new SodaError("invalid_argument", problem, { hint, cause });
  }
}
