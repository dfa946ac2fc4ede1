import { existsSync } from "node:fs";
import { readType, SYSNAME } from "../types.js";
import type { Relation } from "./scope.js";
import { identifier, placeholder, queryFile } from "./sql.js";

/** Views that are a part of sys.objects. */
const OBJECT_TYPES: Record<string, string> = { tables: "U", views: "V", procedures: "P", triggers: "TR" };
const ALIASES: Record<string, string> = {
  sysobjects: "objects",
  all_objects: "objects",
  sysdatabases: "databases",
  server_principals: "database_principals",
  sql_logins: "database_principals",
  syslogins: "database_principals",
  sysusers: "database_principals",
};

/** What Soda has none of. Scripts ask before they create or drop one, and those statements are skipped. */
const ABSENT: Record<string, string> = {
  endpoints:
    "name sysname, endpoint_id int, type tinyint, type_desc sysname, state tinyint, state_desc sysname, protocol_desc sysname",
  certificates:
    "name sysname, certificate_id int, principal_id int, subject sysname, start_date datetime, expiry_date datetime, is_active_for_begin_dialog bit, pvt_key_encryption_type sysname",
  symmetric_keys: "name sysname, symmetric_key_id int",
  remote_service_bindings:
    "name sysname, remote_service_binding_id int, remote_service_name sysname, remote_principal_id int, is_anonymous_on bit",
  server_event_notifications: "name sysname, object_id int, service_name sysname",
};
for (const name of ["service_broker_endpoints", "tcp_endpoints", "database_mirroring_endpoints"])
  ABSENT[name] = `${ABSENT.endpoints}, port int, is_message_forwarding_enabled bit`;

const views = new Map<string, Relation>();

/** A view in `sys` or `information_schema`. In its file, each column is on a line that ends with its T-SQL type. */
export function systemView(spelling: string, schema = "sys"): Relation | undefined {
  const name = spelling.toLowerCase();
  if (!/^\w+$/.test(name) || name in Object.prototype) return undefined;
  const path = `${schema}/${name}`;
  const view = views.get(path) ?? (schema === "sys" ? derived(name) : undefined) ?? read(path);
  if (view) views.set(path, view);
  return view;
}

function derived(name: string): Relation | undefined {
  if (name in ALIASES) return systemView(ALIASES[name] as string);
  if (name in OBJECT_TYPES) {
    const objects = systemView("objects") as Relation;
    return { ...objects, sql: `(select * from ${objects.sql} o where o.type = '${OBJECT_TYPES[name]}')` };
  }
  const absent = ABSENT[name]?.split(", ").map((column) => column.split(" ") as [string, string]);
  if (absent) {
    const held = (type: string) =>
      ({ sysname: "text", bit: "boolean", datetime: "timestamp" })[type] ?? "int";
    return annotated(
      `select ${absent.map(([column, type]) => `null::${held(type)} as ${column} -- ${type}\n`).join(",")} where false`,
    );
  }
  return undefined;
}

function read(path: string): Relation | undefined {
  const exists = existsSync(new URL(`../../../sql/tsql_queries/${path}.sql`, import.meta.url));
  return exists ? annotated(queryFile(path)) : undefined;
}

function annotated(query: string): Relation {
  const columns = [...query.matchAll(/(\w+),? -- (\w+(?:\(\w+\))?)(?: (body|hidden))?$/gm)].map(
    ([, name = "", type = "", mark]) => ({
      name,
      sql: identifier(name),
      type: readType(type),
      isBody: mark === "body",
      isHidden: mark === "hidden",
    }),
  );
  const sql = query
    .replace(/--.*/g, "")
    .replace(/\s+/g, " ")
    .replaceAll(":database", placeholder("db_name", SYSNAME))
    .replaceAll(":errors", placeholder("errors seen", SYSNAME));
  return { sql: `(${sql})`, columns };
}

/** What SELECT sees of a queue, and what RECEIVE returns. `source` has the kernel's columns. */
export function messagesIn(source: string): Relation {
  const relation = annotated(queryFile("messages"));
  return { ...relation, sql: relation.sql.replace(":source", () => source) };
}

export function queueRelation(nameSql: string): Relation {
  return messagesIn(annotated(queryFile("queued")).sql.replaceAll(":queue", () => nameSql));
}
