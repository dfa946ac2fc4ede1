import type { Change, PathOptions } from "../definitions/claims.js";
import type { TransactionOption } from "../definitions/messaging.js";
import { checkCall } from "../definitions/options.js";
import { badChange, badPath } from "./faults.js";
import type { Version } from "./version.js";

const MAX_PATH_LENGTH = 4096;

function formatFor({ format }: Version, path: string): "xml" | "json" {
  if (typeof path !== "string" || path.length > MAX_PATH_LENGTH || path.includes("\0"))
    throw badPath(String(path), "is not text of up to 4096 characters", "Pass an XPath or a JSON path.");
  if (format) return format;
  throw badPath(
    path,
    "needs a payload that is XML or JSON",
    "Put it with a contentType such as application/xml.",
  );
}

/** Each parser loads on first use. */
export async function* fragments(
  version: Version,
  path: string,
  options: PathOptions = {},
): AsyncGenerator<unknown> {
  checkCall("fragment()", options as PathOptions & TransactionOption, {
    namespaces: true,
    as: true,
    tx: true,
  });
  yield* formatFor(version, path) === "xml"
    ? (await import("./xml/select.js")).fragments(version, path, options.namespaces)
    : (await import("./json/select.js")).fragments(version, path, options.as === "text");
}

export async function edit(version: Version, change: Change): Promise<void> {
  const hasValue = change?.value !== undefined || change?.json !== undefined;
  if (!/^(replace|append|remove)$/.test(change?.op) || hasValue === (change.op === "remove"))
    throw badChange(
      "a change has no op, or no value to go with it",
      'Use "replace" or "append" with a value, or "remove".',
    );
  const editor =
    formatFor(version, change.path) === "xml" ? import("./xml/edit.js") : import("./json/edit.js");
  await (await editor).edit(version, change);
}
