import { isUuid } from "../../definitions/uuid.js";
import { invalid } from "../method.js";

export function isId(text: string): boolean {
  return /^\d{1,18}$/.test(text);
}

/** A request's query string, checked. An empty value counts as none. */
export class Parameters {
  readonly #values: URLSearchParams;

  constructor(url: string) {
    this.#values = new URL(url, "http://localhost").searchParams;
  }

  text(name: string): string | undefined {
    return this.#checked(name, (text) => !text.includes("\0"), "cannot hold a NUL character");
  }

  id(name: string): string | undefined {
    return this.#checked(name, isId, "must be a whole number");
  }

  uuid(name: string): string | undefined {
    return this.#checked(name, isUuid, "must be a UUID");
  }

  oneOf<Choice extends string>(name: string, choices: readonly Choice[]): Choice | undefined {
    const isChoice = (text: string) => choices.includes(text as Choice);
    return this.#checked(name, isChoice, `must be one of ${choices.join(", ")}`) as Choice | undefined;
  }

  #checked(name: string, isValid: (text: string) => boolean, rule: string): string | undefined {
    const text = this.#values.get(name) || undefined;
    if (text !== undefined && !isValid(text)) throw invalid(`"${name}" ${rule}.`);
    return text;
  }
}
