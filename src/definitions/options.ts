import { SodaError } from "../errors.js";
import { didYouMean } from "./nearest-name.js";

/** The names of an object's options. The compiler refuses such a list if one is missing, or is not an option. */
export type OptionNames<Options> = Record<keyof NonNullable<Options>, true>;

type Code = "invalid_definition" | "invalid_argument";

/** Plain JavaScript has no compiler to catch a misspelt option, whose default would then apply unnoticed. */
export function checkOptionNames(
  what: string,
  options: unknown,
  known: Record<string, true>,
  code: Code = "invalid_definition",
): void {
  const fault = optionFault(what, options, known, code);
  if (fault) throw fault;
}

/** For a method's options. The compiler holds the names to the type of `options`. */
export function checkCall<Options>(what: string, options: Options, known: OptionNames<Options>): void {
  checkOptionNames(what, options, known, "invalid_argument");
}

/** The same error, to reject with. Every send passes here, so good options allocate nothing. */
export function optionFault(
  what: string,
  options: unknown,
  known: Record<string, true>,
  code: Code = "invalid_argument",
): SodaError | undefined {
  if (options === undefined || options === null) return undefined;
  if (typeof options !== "object") {
    return new SodaError(code, `${what} takes an object of options, not a ${typeof options}`, {
      hint: takes(known),
    });
  }
  for (const name in options) {
    if (known[name] === true || !Object.hasOwn(options, name)) continue;
    const names = Object.keys(known).map((name) => ({ name }));
    return new SodaError(code, `${what} has no option "${name}"`, {
      hint: didYouMean(name, names) + takes(known),
    });
  }
  return undefined;
}

function takes(known: Record<string, true>): string {
  return `It takes ${Object.keys(known).join(", ")}.`;
}
