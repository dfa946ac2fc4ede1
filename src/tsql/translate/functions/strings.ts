import { unsupported } from "../../errors.js";
import type { Expression } from "../../syntax/tree.js";
import {
  BIGINT,
  BYTES,
  INT,
  isBinary,
  isString,
  isWide,
  JSON_TEXT,
  TEXT,
  type Type,
  type,
} from "../../types.js";
import { convert, widen } from "../convert.js";
import { patternSql } from "../like.js";
import { concatenation } from "../operators.js";
import { exactOf, literal, raise, repeatable, type Typed, typed } from "../sql.js";
import type { BuiltIn } from "./call.js";
import { format } from "./format.js";

const VARCHAR = type("varchar", Infinity);

export const int = (value: Typed) => repeatable(convert(value, INT).sql);
export const str = (value: Typed) => repeatable(widen(value, isWide(value.type) ? TEXT : VARCHAR).sql);

/** The varying type of what a function makes of a value. */
function like({ type: own }: Typed, size = isString(own) || isBinary(own) ? own.size : 40): Type {
  return type(isWide(own) || own.name === "xml" || own.name === "unknown" ? "nvarchar" : "varchar", size);
}

const unbounded = (value: Typed) =>
  like(value, value.type.size === Infinity ? Infinity : isWide(value.type) ? 4000 : 8000);
const capped = (sql: string, to: Type) => typed(to.size === Infinity ? sql : `left(${sql}, ${to.size})`, to);
const blind = (sql: string, ...values: Typed[]) =>
  values.some(({ exact }) => exact) ? `(${sql} collate "C")` : lower(sql);
const length = (value: Typed) =>
  `(case when ${int(value)} < 0 then ${raise(537, "Invalid length parameter passed to the LEFT or SUBSTRING function.")}::int else ${int(value)} end)`;
const simple = (name: string): BuiltIn => [1, 1, ([text]) => typed(`${name}(${str(text)})`, like(text))];
/** ICU makes two letters of ß and of İ, and T-SQL keeps a string's length. */
const upper = (sql: string) => `replace(upper(replace(${sql}, 'ß', 'ẞ') collate soda.tsql), 'ẞ', 'ß')`;
const lower = (sql: string) => `lower(replace(${sql}, 'İ', 'i') collate soda.tsql)`;
const recase = (change: (sql: string) => string): BuiltIn => [
  1,
  1,
  ([text]) => typed(`(${change(str(text))} collate "default")`, like(text)),
];
const end = (name: string): BuiltIn => [
  2,
  2,
  ([text, count]) => typed(`${name}(${str(text)}, ${length(count)})`, like(text)),
];

function constantText(node: Expression | undefined, what: string): string {
  if (node?.kind === "string" || node?.kind === "nstring") return node.text;
  throw unsupported(`${what} that is not a constant`, "Write it as a string.");
}

function concat(name: string, args: Typed[]): Typed {
  const size = args.reduce((sum, arg) => sum + like(arg).size, 0) * (name === "concat" ? 1 : args.length);
  return concatenation(
    `${name}(${args.map(str).join(", ")})`,
    args.some((arg) => isWide(arg.type)) ? TEXT : VARCHAR,
    size,
  );
}

function replace([text, old, replacement]: [Typed, Typed, Typed, ...Typed[]]): Typed {
  const isAnyWide = [text, old, replacement].some((arg) => isWide(arg.type));
  const result = unbounded(isAnyWide ? typed(text.sql, type("nvarchar", text.type.size)) : text);
  if (text.exact || old.exact)
    return capped(`replace(${str(text)}, ${str(old)}, ${str(replacement)})`, result);
  // The prefix makes the rest of a regular expression literal. An empty string matches nowhere.
  const pattern = `(case when ${str(old)} = '' then '(?!)' else '***=' || ${str(old)} end)`;
  const escaped = `replace(${str(replacement)}, ${literal("\\")}, ${literal("\\\\")})`;
  return capped(
    `(regexp_replace(${str(text)} collate soda.tsql, ${pattern}, ${escaped}, 'gi') collate "default")`,
    result,
  );
}

function quoteName([name, quote]: Typed[], [, node]: Expression[]): Typed {
  const mark = quote ? constantText(node, "A quote character") : "[";
  const [open, close] = ["[]", "()", "<>", "{}"].find((pair) => pair.includes(mark)) ?? mark + mark;
  const [text, closing] = [str(name as Typed), literal(close ?? "]")];
  const quoted = `${literal(open ?? "[")} || replace(${text}, ${closing}, ${closing} || ${closing}) || ${closing}`;
  return typed(`(case when length(${text}) <= 128 then ${quoted} end)`, type("nvarchar", 258));
}

function dataLength([{ sql, type: own }]: Typed[] & [Typed, ...Typed[]]): Typed {
  if (isBinary(own) || own.name === "unknown" || own.name === "null")
    return typed(`length((${sql})::bytea)`, INT);
  if (isString(own)) return typed(isWide(own) ? `length(soda.tsql_utf16(${sql}))` : `length(${sql})`, INT);
  const fixed = (
    {
      bit: 1,
      tinyint: 1,
      smallint: 2,
      int: 4,
      bigint: 8,
      float: 8,
      real: 4,
      date: 3,
      uniqueidentifier: 16,
    } as Record<string, number>
  )[own.name];
  if (!fixed)
    throw unsupported(`DATALENGTH of ${own.name}`, "Cast it to nvarchar(max) or varbinary(max) first.");
  return typed(`(case when ${sql} is not null then ${fixed} end)`, INT);
}

function hashBytes([, value]: Typed[] & [Typed, Typed, ...Typed[]], [node]: Expression[]): Typed {
  const algorithm = constantText(node, "An algorithm").toUpperCase();
  const bytes = isWide(value.type) ? `soda.tsql_utf16(${value.sql})` : convert(value, BYTES).sql;
  const sql = {
    MD5: `decode(md5(${bytes}), 'hex')`,
    SHA2_256: `sha256(${bytes})`,
    SHA2_512: `sha512(${bytes})`,
  }[algorithm];
  if (!sql) throw unsupported(`The algorithm ${algorithm}`, "Use SHA2_256, SHA2_512 or MD5.");
  return typed(sql, type("varbinary", 8000));
}

function jsonPath(node: Expression | undefined): string {
  const path = constantText(node, "A JSON path").replace(/^lax\s+/, "");
  const steps = [...path.matchAll(/\.(?:"([^"]*)"|([\p{L}\p{N}_$]+))|\[(\d{1,9})\]/gu)];
  if (`$${steps.map(([step]) => step).join("")}` !== path)
    throw unsupported(`The JSON path ${path}`, "Use a lax path of names and indexes.");
  return steps.map(([, quoted, name, index]) => ` -> ${index ?? literal(quoted ?? name ?? "")}`).join("");
}

const json = (isScalar: boolean): BuiltIn => [
  2,
  2,
  ([text], [, path]) => {
    const found = `(${str(text)}::json${jsonPath(path)})`;
    const test = `json_typeof(${found}) ${isScalar ? "not " : ""}in ('object', 'array')`;
    return typed(
      `(case when ${test} then ${found} #>> '{}' end)`,
      isScalar ? type("nvarchar", 4000) : JSON_TEXT,
    );
  },
];

export const STRING_FUNCTIONS: Record<string, BuiltIn> = {
  len: [
    1,
    1,
    ([text]) =>
      convert(
        typed(isBinary(text.type) ? `length(${text.sql})` : `length(rtrim(${str(text)}))`, INT),
        text.type.size === Infinity ? BIGINT : INT,
      ),
  ],
  datalength: [1, 1, dataLength],
  lower: recase(lower),
  upper: recase(upper),
  ltrim: simple("ltrim"),
  rtrim: simple("rtrim"),
  trim: simple("btrim"),
  reverse: simple("reverse"),
  left: end("left"),
  right: end("right"),
  substring: [
    3,
    3,
    ([text, start, count]) =>
      isBinary(text.type)
        ? typed(`substr(${text.sql}, ${int(start)}, ${length(count)})`, type("varbinary", text.type.size))
        : typed(`substr(${str(text)}, ${int(start)}, ${length(count)})`, like(text)),
  ],
  charindex: [
    2,
    3,
    ([wanted, text, start]) => {
      const skipped = start ? `(case when ${int(start)} < 1 then 0 else ${int(start)} - 1 end)` : "0";
      const place = `strpos(substr(${blind(str(text), text, wanted)}, ${skipped} + 1), ${blind(str(wanted), text, wanted)})`;
      return typed(
        `(case when ${place} = 0 or ${str(wanted)} = '' then 0 else ${place} + ${skipped} end)`,
        INT,
      );
    },
  ],
  patindex: [
    2,
    2,
    ([pattern, text]) => {
      const subject = blind(str(text), text, pattern);
      const whole = patternSql(subject, blind(str(pattern), text, pattern), "''", exactOf([text, pattern]));
      return typed(`regexp_instr(${subject}, regexp_replace(${whole}, '^\\^(\\.\\*)+', ''))`, INT);
    },
  ],
  replace: [3, 3, replace],
  stuff: [
    4,
    4,
    ([text, start, count, insert]) => {
      const fits = `${int(start)} between 1 and length(${str(text)}) and ${int(count)} >= 0`;
      const result = `overlay(${str(text)} placing coalesce(${str(insert as Typed)}, '') from ${int(start)} for ${int(count)})`;
      return capped(`(case when ${fits} then ${result} end)`, unbounded(text));
    },
  ],
  replicate: [
    2,
    2,
    ([text, count]) =>
      capped(`(case when ${int(count)} >= 0 then repeat(${str(text)}, ${int(count)}) end)`, unbounded(text)),
  ],
  space: [
    1,
    1,
    ([count]) =>
      typed(
        `(case when ${int(count)} >= 0 then repeat(' ', least(${int(count)}, 8000)) end)`,
        type("varchar", 8000),
      ),
  ],
  char: [
    1,
    1,
    ([code]) =>
      typed(
        `(case when ${int(code)} between 0 and 255 then soda.tsql_to_text(set_byte('\\x00', 0, ${int(code)}), false) end)`,
        type("char", 1),
      ),
  ],
  nchar: [
    1,
    1,
    ([code]) =>
      typed(`(case when ${int(code)} between 0 and 65535 then chr(${int(code)}) end)`, type("nchar", 1)),
  ],
  ascii: [
    1,
    1,
    ([text]) => typed(`get_byte(soda.tsql_to_bytes(nullif(left(${str(text)}, 1), ''), false), 0)`, INT),
  ],
  unicode: [1, 1, ([text]) => typed(`ascii(nullif(${str(text)}, ''))`, INT)],
  concat: [2, 99, (args) => concat("concat", args)],
  concat_ws: [3, 99, (args) => concat("concat_ws", args)],
  quotename: [1, 2, quoteName],
  format: [
    2,
    2,
    ([value], [, pattern]) => typed(format(value, constantText(pattern, "A format")), type("nvarchar", 4000)),
  ],
  formatmessage: [
    1,
    21,
    ([template, ...args]) => {
      if (template.type.name === "int")
        throw unsupported("FORMATMESSAGE with a message number", "Pass the text.");
      return typed(
        `soda.tsql_format(${str(template)}, array[${args.map(str).join(", ")}]::text[])`,
        type("nvarchar", 2047),
      );
    },
  ],
  hashbytes: [2, 2, hashBytes],
  json_value: json(true),
  json_query: json(false),
  isjson: [
    1,
    1,
    ([text]) =>
      typed(`(${str(text)} ~ '^\\s*[[{]' and soda.tsql_can_cast(${str(text)}, '$1::json'))::int`, INT),
  ],
};
