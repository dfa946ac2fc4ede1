import { typeAndBodies } from "../../broker/channel.js";
import { withTrace } from "../../broker/properties.js";
import { decode } from "../../broker/received.js";
import { type Answer, BEGIN_REQUEST, collectAnswers, REPLY_QUEUE_ID } from "../../broker/requests.js";
import { waitFor } from "../../broker/wait-for.js";
import { BEGIN } from "../../database/session.js";
import type { MessageType } from "../../definitions/message-type.js";
import type { DialogError } from "../../definitions/messaging.js";
import type { Queryable } from "../../definitions/query.js";
import { actAs, type Call, findRecord, type Outcome, retrying } from "../../runtime/call.js";
import { closeRecord } from "../../runtime/call-record.js";
import type { Wire } from "../../validation/body-codec.js";
import { writeExactJson } from "../../validation/json-text.js";
import { WebType } from "../message-bodies.js";
import {
  invalid,
  type Method,
  objectOf,
  placedAt,
  pointerStep,
  readArguments,
  type Schema,
} from "../method.js";
import type { Resources } from "../resources.js";
import { own, refuseUnknown } from "../values/codec.js";
import { isBase64 } from "../values/scalars.js";

/** What soda.describe_exposure says of a request. */
interface Request {
  readonly service: string;
  readonly contract: string;
  readonly type: MessageType;
  readonly replies: MessageType[];
}

/** As long as soda.begin_call keeps the key by which the answer can be fetched. */
const KEPT = "7 days";

const NO_ANSWER: Outcome = {
  problem: {
    status: 504,
    code: "request_timeout",
    detail:
      "No reply came in time. The request is stored and will still be handled, so repeat it only with its Idempotency-Key.",
  },
};

interface RequestMethod extends Method {
  /** For a body that has been checked already. */
  ask(call: Call, wire: Wire, properties?: string): Promise<Outcome>;
}

/** A message and its reply as a web method. */
export function requestMethod(resources: Resources, { service, contract, ...types }: Request): RequestMethod {
  const { database, requests, listener } = resources;
  const sent = new WebType(types.type);
  const replies = types.replies.map((type) => new WebType(type));
  // The fields of an object are the arguments. Any other body is the one argument.
  const isSpread = sent.schema.type === "object";
  const input = isSpread ? sent.schema : wrapped(sent.form === "empty" ? {} : { body: sent.schema }, true);

  function bodyIn(text: string): string | Buffer {
    if (isSpread) return text;
    const given = readArguments(text);
    refuseUnknown(given, input, "body");
    const body = own(given, "body");
    if (sent.form === "empty") return "";
    if (body === undefined) throw invalid("body.body is required");
    if (sent.form === "json") return writeExactJson(body);
    if (typeof body !== "string") throw invalid("body.body must be a string");
    if (sent.form === "xml") return body;
    if (!isBase64(body)) throw invalid("body.body must be base64");
    return Buffer.from(body, "base64");
  }

  async function outcomeOf(answer: Answer, store: Queryable): Promise<Outcome> {
    if (answer.type === "error") {
      const { code, description } = decode(answer, undefined, store) as DialogError;
      const detail = code > 0 ? description : "The request could not be delivered.";
      return { problem: { status: code > 0 ? 422 : 502, code: String(code), detail } };
    }
    const reply = replies.find(({ type }) => type.name === answer.type);
    if (!reply && replies.length > 0)
      return {
        problem: {
          status: 502,
          code: "no_reply",
          detail: "The request was handled, and ended with no reply.",
        },
      };
    const body = reply ? await reply.toValue(answer.wire, store) : null;
    return { json: writeExactJson(replies.length > 1 ? { [answer.type]: body } : body) };
  }

  /** Any host can take up the wait: the key's record holds the ticket, and then the answer. */
  function once(call: Call, idempotency: NonNullable<Call["idempotency"]>, request: unknown[]) {
    return retrying(database.calls, call, async (session) => {
      session.send(BEGIN);
      let { isFirst, ticket, outcome } = await findRecord(session, idempotency, call.timeoutMs, true);
      if (isFirst) {
        actAs(session, call);
        await session.query(BEGIN_REQUEST, [ticket, KEPT, ...request]);
      } else if (!outcome) {
        const [answer] = await collectAnswers(session, ticket);
        outcome = answer && (await outcomeOf(answer, session));
        if (outcome) await closeRecord(session, idempotency, outcome);
      }
      await session.query("commit");
      return outcome;
    });
  }

  function storeAs(call: Call, values: unknown[]) {
    return retrying(database.calls, call, (session) => {
      session.send(BEGIN);
      actAs(session, call);
      return Promise.all([session.query(BEGIN_REQUEST, values), session.query("commit")]);
    });
  }

  return {
    description: undefined,
    input,
    output:
      replies.length > 1
        ? wrapped(Object.fromEntries(replies.map(({ type, schema }) => [type.name, schema])), false)
        : replies.find(({ form }) => form !== "empty")?.schema,
    async call(call) {
      return this.ask(call, await sent.toWire(bodyIn(call.input), database.nested));
    },
    async ask(call, wire, properties) {
      const { idempotency, caller, timeoutMs } = call;
      const deadline = performance.now() + timeoutMs;
      const request = [service, contract, ...typeAndBodies(sent.type, [wire]), withTrace(properties)];
      if (idempotency) {
        const look = () => once(call, idempotency, request);
        return (
          (await waitFor(listener.doorbell(REPLY_QUEUE_ID), () => deadline - performance.now(), look)) ??
          NO_ANSWER
        );
      }
      const store = caller?.role === undefined ? undefined : (values: unknown[]) => storeAs(call, values);
      const answer = await requests.ask(request, wire?.length ?? 0, deadline, store);
      return answer ? outcomeOf(answer, database.nested) : NO_ANSWER;
    },
  };
}

function wrapped(schemas: Record<string, Schema>, required: boolean): Schema {
  const placed = Object.entries(schemas).map(([name, schema]) => [
    name,
    placedAt(`#/properties/${pointerStep(name)}`, schema),
  ]);
  return objectOf(Object.fromEntries(placed), required ? undefined : []);
}
