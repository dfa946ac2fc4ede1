/** Why a body is refused. The codec adds the message type and raises it as a `SodaError`. */
export class BodyFault extends Error {
  readonly hint: string;

  constructor(reason: string, hint: string) {
    super(reason);
    this.hint = hint;
  }
}

/** Names a field as code would: `body.lines[2].amount`. */
export function pathText(path: readonly PropertyKey[]): string {
  return `body${path.map(stepText).join("")}`;
}

function stepText(key: PropertyKey): string {
  if (typeof key !== "string") return `[${String(key)}]`;
  return /^[A-Za-z_$][\w$]*$/.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`;
}
