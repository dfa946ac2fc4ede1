import { contract } from "./contract.js";
import { type MessageType, messageType } from "./message-type.js";

/** What `soda.subscribe_query` sends: XML with the attributes `id`, `type`, `source` and `info`. */
export const QueryNotification = messageType(
  "http://schemas.microsoft.com/SQL/Notifications/QueryNotification",
  "xml",
);

/** A service must offer this to be a subscriber. */
export const QueryNotifications = contract(
  "http://schemas.microsoft.com/SQL/Notifications/PostQueryNotification",
  {
    initiator: [QueryNotification],
  },
);

export type RowChange<Row> = { readonly table: string } & (
  | { readonly operation: "insert"; readonly old: null; readonly new: Row }
  | { readonly operation: "update"; readonly old: Row; readonly new: Row }
  | { readonly operation: "delete"; readonly old: Row; readonly new: null }
);

/** The message of an asynchronous trigger. Call it as `rowChange<Row>()(name)`: the compiler takes your word for `Row`. */
export function rowChange<Row = Record<string, unknown>>() {
  return <Name extends string>(name: Name) =>
    messageType(name, "json") as MessageType<Name, RowChange<Row>, RowChange<Row>>;
}
