import { sqlstateOf } from "../database/translate-error.js";
import { SodaError } from "../errors.js";
import { type Reach, TsqlError, UNSUPPORTED } from "./errors.js";

/** SQL Server's number for each SQLSTATE. */
export const NUMBERS: Record<string, number> = {
  ...{ "23505": 2627, "23502": 515, "23503": 547, "23514": 547, "22001": 2628, "22012": 8134, "22003": 8115 },
  ...{ "21000": 512, "22007": 241, "22008": 242, "22P02": 8169, "2200M": 9400, "2200N": 9400, "2201W": 1014 },
  ...{ "40P01": 1205, "40001": 1205, "55P03": 1222, "42P01": 208, "42703": 207, "42803": 8120, "42501": 229 },
  ...{
    "42P07": 2714,
    "42710": 2714,
    "42723": 2714,
    "42P06": 2714,
    "42701": 2705,
    "2BP01": 3726,
    "3F000": 2760,
  },
  ...{
    SB001: 9605,
    SB002: 2714,
    SB003: 3716,
    SB004: 9663,
    SB005: 15151,
    SB010: 8423,
    SB011: 208,
    SB012: 8425,
  },
  ...{
    SB013: 8428,
    SB014: 8426,
    SB015: 8436,
    SB020: 8431,
    SB021: 8432,
    SB022: 9615,
    SB030: 8429,
    SB031: 9610,
  },
  ...{ SB032: 8410, SB040: 9617, SB042: 9717, SB050: 229 },
};

/** For what has no counterpart. It is also the number of a RAISERROR. */
export const GENERAL_ERROR = 50000;

/** Where one of the kernel's errors is several of Service Broker's. */
const BY_MESSAGE: [sqlstate: string, message: RegExp, number: number][] = [
  ["SB001", /handle is null/, 8418],
  ["SB001", /^an error needs/, 8419],
  ["SB001", /lifetime/, 8411],
  ["SB001", /no message type that the initiator/, 8492],
  ["SB021", /^only the initiator/, 8434],
  ["SB030", /^cannot end/, 8427],
  ["SB030", /timer/, 8458],
];

const ENDS_TRANSACTION = [241, 245, 1205, 2714, 3609, 6354, 8114, 8169, 9400, 9617];
const ENDS_SCOPE = [207, 208, 8120, UNSUPPORTED];
const OF_A_TRIGGER = /PL\/pgSQL function (?!soda\.)\S+\(\) line/;

/** Undefined for what a script must not catch, such as a lost connection. */
export function toTsqlError(thrown: unknown): TsqlError | undefined {
  if (thrown instanceof TsqlError) return thrown;
  const cause = thrown instanceof SodaError && thrown.sqlstate ? thrown.cause : thrown;
  const sqlstate = sqlstateOf(cause);
  if (sqlstate === undefined || sqlstate === "57014") return undefined;
  const {
    message,
    detail,
    hint,
    where = "",
  } = cause as { message: string; detail?: string; hint?: string; where?: string };
  const isOurs = sqlstate === "SB080";
  const specific = BY_MESSAGE.find(([code, pattern]) => code === sqlstate && pattern.test(message))?.[2];
  const number = isOurs ? Number(detail) : (specific ?? NUMBERS[sqlstate] ?? GENERAL_ERROR);
  // What has no number is taken to be grave, so that a script does not go on past it.
  let reach: Reach = ENDS_SCOPE.includes(number) ? "scope" : "statement";
  if (ENDS_TRANSACTION.includes(number) || number === GENERAL_ERROR || OF_A_TRIGGER.test(where))
    reach = "transaction";
  let text = detail && sqlstate.startsWith("23") && sqlstate !== "23502" ? `${message}. ${detail}` : message;
  // PostgreSQL calls a procedure a function, and speaks of overloads, which T-SQL lacks.
  if (sqlstate === "42723")
    text = text.replace(
      /^function "(.*)" already exists .*/s,
      "There is already an object named '$1' in the database.",
    );
  return Object.assign(new TsqlError(number, text, reach), {
    hint: isOurs ? undefined : hint,
    severity: number === 1205 ? 13 : number === 2627 ? 14 : 16,
  });
}
