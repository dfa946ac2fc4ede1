import { invalid, unsupported } from "./errors.js";

/** In T-SQL's order of precedence, lowest first. `null` is the literal's, and `unknown` is for `--check`. */
const PRECEDENCE = [
  ...(["null", "binary", "varbinary", "char", "varchar", "nchar", "nvarchar", "uniqueidentifier"] as const),
  ...(["bit", "tinyint", "smallint", "int", "bigint", "money", "decimal", "real", "float"] as const),
  ...(["time", "date", "datetime", "datetime2", "datetimeoffset", "xml", "unknown"] as const),
];

export type TypeName = (typeof PRECEDENCE)[number];

export interface Type {
  readonly name: TypeName;
  /** A length, which is Infinity for `max`, or a precision. */
  readonly size: number;
  readonly scale: number;
}

export const type = (name: TypeName, size = 0, scale = 0): Type => ({ name, size, scale });

export const NULL = type("null");
export const UNKNOWN = type("unknown");
export const BIT = type("bit", 1);
const TINYINT = type("tinyint", 3);
export const SMALLINT = type("smallint", 5);
export const INT = type("int", 10);
export const BIGINT = type("bigint", 19);
export const FLOAT = type("float");
export const SYSNAME = type("nvarchar", 128);
export const TEXT = type("nvarchar", Infinity);
/** What FOR JSON and JSON_QUERY give, and FOR JSON embeds without quoting it. */
export const JSON_TEXT = type("nvarchar", Infinity);
export const BYTES = type("varbinary", Infinity);
export const XML = type("xml");
export const GUID = type("uniqueidentifier");
export const DATETIME = type("datetime", 0, 3);
export const DATETIME2 = type("datetime2", 0, 7);
export const ROWVERSION = type("binary", 8);

export const isString = ({ name }: Type) => name.endsWith("char");
export const isWide = ({ name }: Type) => name === "nvarchar" || name === "nchar";
export const isBinary = ({ name }: Type) => name.endsWith("binary");
export const isInteger = ({ name }: Type) => name.endsWith("int");
export const isExact = (t: Type) => isInteger(t) || t.name === "decimal" || t.name === "money";
export const isNumber = (t: Type) => isExact(t) || t.name === "float" || t.name === "real";
export const isTemporal = ({ name }: Type) => name === "time" || name.startsWith("date");

const PLAIN = new Map<string, Type>(
  Object.entries({
    bit: BIT,
    tinyint: TINYINT,
    smallint: SMALLINT,
    int: INT,
    integer: INT,
    bigint: BIGINT,
    money: type("money", 19, 4),
    smallmoney: type("money", 10, 4),
    real: type("real"),
    sysname: SYSNAME,
    text: type("varchar", Infinity),
    ntext: TEXT,
    image: BYTES,
    xml: XML,
    uniqueidentifier: GUID,
    date: type("date"),
    datetime: DATETIME,
    smalldatetime: type("datetime"),
    timestamp: ROWVERSION,
    rowversion: ROWVERSION,
  }),
);

/** `defaultLength` is 1 in a declaration, and 30 in a cast. */
export function namedType(name: string, [first, second = 0]: number[], defaultLength: number): Type {
  const plain = PLAIN.get(name);
  if (plain && first === undefined) return plain;
  const within = (size: number, min: number, max: number) => {
    if (size >= min && size <= max) return size;
    throw invalid(131, `The size ${size} given to the type '${name}' is outside ${min} to ${max}.`);
  };
  switch (name) {
    case "char":
    case "nchar":
    case "binary":
    case "varchar":
    case "nvarchar":
    case "varbinary":
      if (first === Infinity && name.startsWith("var", name[0] === "n" ? 1 : 0)) return type(name, first);
      return type(name, within(first ?? defaultLength, 1, name[0] === "n" ? 4000 : 8000));
    case "dec":
    case "numeric":
    case "decimal":
      return type("decimal", within(first ?? 18, 1, 38), within(second, 0, first ?? 18));
    case "float":
      return within(first ?? 53, 1, 53) <= 24 ? type("real") : FLOAT;
    case "time":
    case "datetime2":
    case "datetimeoffset":
      return type(name, 0, within(first ?? 7, 0, 7));
  }
  if (plain) throw invalid(2716, `Cannot specify a column width on data type ${name}.`);
  throw unsupported(`The type ${name}`, "Use a built-in number, string, binary, date or xml type.");
}

/** As T-SQL writes it. */
export function spell(t: Type): string {
  if (t === ROWVERSION) return "rowversion";
  if (isString(t) || isBinary(t)) return `${t.name}(${t.size === Infinity ? "max" : t.size})`;
  if (t.name === "decimal") return `decimal(${t.size},${t.scale})`;
  if (t.name === "datetime") return t.scale === 0 ? "smalldatetime" : t.name;
  if (t.name === "money") return t.size === 10 ? "smallmoney" : t.name;
  return isTemporal(t) && t.name !== "date" ? `${t.name}(${t.scale})` : t.name;
}

/** The reverse of `spell`. */
export function readType(spelling: string): Type {
  const [name = "", ...sizes] = spelling.toLowerCase().match(/\w+/g) ?? [];
  return namedType(
    name,
    sizes.map((size) => (size === "max" ? Infinity : Number(size))),
    1,
  );
}

const IN_POSTGRES: Partial<Record<TypeName, string>> = {
  null: "int",
  bit: "boolean",
  tinyint: "smallint",
  money: "numeric",
  decimal: "numeric",
  float: "float8",
  binary: "bytea",
  varbinary: "bytea",
  uniqueidentifier: "uuid",
  datetime: "timestamp",
  datetime2: "timestamp",
  datetimeoffset: "timestamptz",
  unknown: "text",
};

/** The PostgreSQL type that holds its values, with no size. */
export function postgresType(t: Type): string {
  return isString(t) ? "text" : (IN_POSTGRES[t.name] ?? t.name);
}

/** The type that two values take to be compared, or to share a column. */
export function commonType(a: Type, b: Type): Type {
  const [low, high] = PRECEDENCE.indexOf(a.name) < PRECEDENCE.indexOf(b.name) ? [a, b] : [b, a];
  if (isString(high) || isBinary(high)) {
    const name = low.name === "varchar" && high.name === "nchar" ? "nvarchar" : high.name;
    return type(name, Math.max(low.size, high.size));
  }
  if (high.name === "decimal" && (isExact(low) || low.name === "bit")) {
    const whole = Math.max(low.size - low.scale, high.size - high.scale);
    const scale = Math.min(Math.max(low.scale, high.scale), 38 - whole);
    return type("decimal", whole + scale, scale);
  }
  return low.name === high.name && (low.scale > high.scale || low.size > high.size) ? low : high;
}
