import type { Held as Answer, Hold } from "../../src/gateways/console/held.js";
import type { Address } from "../app/address.js";
import { useApi } from "../app/use-api.js";
import { Filters, Tabs } from "../parts/filters.js";
import { counted, number } from "../parts/format.js";
import { Empty, Loaded, Page } from "../parts/page.js";
import { Resolve, ResolveHold } from "../parts/resolve.js";
import { type Column, Pager, Table } from "../parts/table.js";
import { Clipped, GroupLink, MessageLink, Pair, Quoted, When } from "../parts/values.js";

const REASONS: Record<string, [label: string, about: string]> = {
  parked: ["Parked", "A message used up its attempts. Its group waits for you, and delays no other."],
  retrying: ["Retrying", "A message failed, and will be tried again."],
  unhandled: ["Unhandled", "No host has a handler for a message’s type."],
  running: ["Running", "A message is being handled outside a transaction."],
};

const COLUMNS: Column<Hold>[] = [
  {
    name: "Group",
    cell: ({ group, key, service }) => (
      <Pair under={service && <Clipped name={service} />}>
        <GroupLink id={group} name={key} />
      </Pair>
    ),
  },
  {
    name: "Message",
    cell: ({ messageId, group, type }) => (
      <Pair under={<Clipped name={type} />}>
        <MessageLink id={messageId} group={group} />
      </Pair>
    ),
  },
  { name: "Error", kind: "wide", cell: ({ error }) => error && <span class="preview lines">{error}</span> },
  { name: "Attempts", kind: "number", cell: ({ attempts }) => attempts },
  { name: "Held", kind: "number", cell: ({ heldAt }) => <When time={heldAt} /> },
  { name: "Actions", kind: "actions", cell: (hold) => <ResolveHold hold={hold} /> },
];

export function Held({ query }: Address) {
  const { reason = "parked", queue, text } = query;
  const answer = useApi<Answer>("held", query, 5_000);
  const counts = answer.data?.counts ?? [];
  const countOf = (wanted: string) =>
    counts.reduce(
      (sum, one) => sum + (one.reason === wanted && (!queue || one.queue === queue) ? one.count : 0),
      0,
    );
  const choices = Object.entries(REASONS).map(([name, [label]]) => [
    name,
    countOf(name) > 0 ? `${label} ${number(countOf(name))}` : label,
  ]);
  const parked = countOf("parked");
  const where = queue ? (
    <>
      queue <Quoted text={queue} />
    </>
  ) : (
    "every queue"
  );

  return (
    <Page
      title="Parked groups"
      about={REASONS[reason]?.[1]}
      actions={<Tabs name="reason" label="Why it is held" choices={Object.fromEntries(choices)} />}
    >
      <section class="card">
        <Filters
          fields={[
            { name: "text", label: "Key, or text in the error", isWide: true },
            { name: "queue", label: "Queue", suggestions: counts.map((one) => one.queue) },
          ]}
        />
        {/* It takes no text, so it is not offered beside a list that text has narrowed. */}
        {answer.data && reason === "parked" && parked > 1 && !text && (
          <div class="bar">
            <span>
              {counted(parked, "parked group")} in {queue ? where : "all"}
            </span>
            <Resolve
              selector={answer.data.parked}
              subject={
                <>
                  the failed messages of these {number(parked)} parked groups in {where}
                </>
              }
              suffix="all"
            />
          </div>
        )}
        <Loaded answer={answer}>
          {({ rows, next }) => (
            <>
              <Table
                rows={rows}
                columns={COLUMNS}
                keyOf={({ group }) => group}
                empty={<Empty title={queue || text ? "No group matches" : `No group is ${reason}`} />}
              />
              <Pager next={next} />
            </>
          )}
        </Loaded>
      </section>
    </Page>
  );
}
