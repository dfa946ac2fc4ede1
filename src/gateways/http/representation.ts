import type { IncomingMessage, ServerResponse } from "node:http";
import Negotiator from "negotiator";
import { type Problem, ProblemError } from "../../definitions/problem.js";
import { problemDocument, send, sendProblem } from "../../net/response.js";
import { readExactJson } from "../../validation/json-text.js";
import { DECLARATION, element, escapeLabel, XSI } from "../xml-text.js";

export const JSON_TYPE = "application/json";
export const EVENT_STREAM = "text/event-stream";
const OFFERED = [JSON_TYPE, "application/xml", "text/xml"];

function preferred(request: IncomingMessage, offered: string[]): string | undefined {
  const { accept = JSON_TYPE } = request.headers;
  return accept === JSON_TYPE || accept === "*/*" ? JSON_TYPE : new Negotiator(request).mediaType(offered);
}

/** Asked before anything is done, since a refusal afterwards would hide an effect. */
export function negotiate(request: IncomingMessage, ...more: string[]): string {
  const type = preferred(request, [...OFFERED, ...more]);
  if (type) return type;
  throw new ProblemError(406, `The answer can be ${[...OFFERED, ...more].join(", ")}.`, {
    code: "not_acceptable",
  });
}

/** `root` names the XML's outermost element. */
export function represent(
  response: ServerResponse,
  type: string,
  status: number,
  root: string,
  json: string,
): void {
  response.setHeader("cache-control", "no-store");
  if (type === JSON_TYPE) send(response, status, type, json);
  else
    send(
      response,
      status,
      `${type}; charset=utf-8`,
      DECLARATION + element(root, readExactJson(json), ` xmlns:xsi="${XSI}"`),
    );
}

export function sendFailure(response: ServerResponse, problem: Problem): void {
  (preferred(response.req, OFFERED)?.endsWith("xml") ? sendXmlProblem : sendProblem)(response, problem);
}

function sendXmlProblem(response: ServerResponse, problem: Problem): void {
  const fields = Object.entries(problemDocument(problem)).flatMap(([name, value]) =>
    value === undefined ? [] : `<${name}>${escapeLabel(String(value))}</${name}>`,
  );
  const body = `${DECLARATION}<problem xmlns="urn:ietf:rfc:7807">${fields.join("")}</problem>`;
  send(response, problem.status, "application/problem+xml", body);
}
