import { parseArgs } from "node:util";

const usageOf = (suites) => `npm run bench -- [suites] [filters] [options]

Suites: ${suites.map(({ name }) => name).join(", ")}.
With none, all but soak.
A filter keeps the measurements whose "row: contestant" contains it.

  --repeat N     runs of each measurement (3; 1 for interfaces, clutter and soak)
  --cap SECONDS  when a slow measurement stops (5)
  --scale X      multiplies sizes and durations (1)
  --minutes N    the length of the soak (10)
  --url URL      a server to use, as a superuser, in place of a throwaway cluster
  --json FILE    also saves the results, for bench/chart/main.mjs`;

const DEFAULTS = { repeat: undefined, cap: 5, scale: 1, minutes: 10 };

/** Returns the options, and the chosen trials of each chosen suite. */
export function readCommandLine(suites) {
  const refuse = (problem) => {
    console.error(`${problem}\n\n${usageOf(suites)}`);
    process.exit(2);
  };
  const { values, positionals } = parse(refuse);
  if (values.help) {
    console.log(usageOf(suites));
    process.exit(0);
  }
  const options = { ...DEFAULTS, ...values };
  for (const name of Object.keys(DEFAULTS).filter((name) => name in values)) {
    options[name] = Number(values[name]);
    if (!(options[name] > 0 && Number.isFinite(options[name])))
      refuse(`--${name} takes a number above zero.`);
  }
  if (!Number.isInteger(options.repeat ?? 1)) refuse("--repeat takes a whole number.");

  const named = suites.filter(({ name }) => positionals.includes(name));
  const filters = positionals.filter((word) => !suites.some(({ name }) => name === word));
  const wanted = ({ row, who }) =>
    filters.length === 0 ||
    filters.some((filter) => `${row}: ${who}`.toLowerCase().includes(filter.toLowerCase()));
  const plan = (named.length > 0 ? named : suites.filter((suite) => !suite.onlyByName))
    .map((suite) => ({ suite, trials: suite.trials.filter(wanted) }))
    .filter(({ trials }) => trials.length > 0);
  if (plan.length === 0) refuse(`Nothing matches ${filters.join(" or ")}.`);
  return { options, plan };
}

function parse(refuse) {
  const strings = [...Object.keys(DEFAULTS), "url", "json"].map((name) => [name, { type: "string" }]);
  try {
    const options = { ...Object.fromEntries(strings), help: { type: "boolean" } };
    return parseArgs({ options, allowPositionals: true });
  } catch (error) {
    return refuse(error.message);
  }
}
