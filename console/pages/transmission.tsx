import type { LinkStatus } from "../../src/broker/administration/links.js";
import type { Lists } from "../../src/gateways/console/lists.js";
import type { Diagnosis } from "../../src/gateways/console/monitor.js";
import type { Page as Rows } from "../../src/gateways/console/reader.js";
import type { Transmission as Unsent } from "../../src/gateways/console/transmissions.js";
import type { Address } from "../app/address.js";
import { useApi } from "../app/use-api.js";
import { Filters } from "../parts/filters.js";
import { duration, number, size, words } from "../parts/format.js";
import { List } from "../parts/list.js";
import { Empty, Loaded, Page, Section } from "../parts/page.js";
import { type Column, Pager, Table } from "../parts/table.js";
import { Addressed, Badge, Name, Pair, Quoted, When } from "../parts/values.js";
import { isOfTransmission, Waits } from "../parts/waits.js";

const LINKS: Column<LinkStatus>[] = [
  { name: "Link", cell: ({ name, kind }) => <Pair under={kind}>{name}</Pair> },
  {
    name: "Address",
    cell: ({ address }) => (address ? <span class="mono">{address}</span> : "It calls here"),
  },
  {
    name: "State",
    cell: ({ reason, status }) => (
      <Pair under={status}>
        <Badge tone={reason ? "warn" : "good"}>{words(reason ?? "working")}</Badge>
      </Pair>
    ),
  },
  {
    name: "Last contact",
    kind: "number",
    cell: ({ silentMs }) => (silentMs === null ? "never" : `${duration(silentMs)} ago`),
  },
];

const MESSAGES: Column<Unsent>[] = [
  { name: "Message", cell: ({ type, to }) => <Addressed type={type} to={to} /> },
  {
    name: "From",
    cell: ({ from, key }) =>
      from ? (
        <Name of={from} />
      ) : key === null ? (
        "A post"
      ) : (
        <span class="clipped">
          Key <Quoted text={key} />
        </span>
      ),
  },
  { name: "Link", cell: ({ link }) => link },
  {
    name: "Status",
    kind: "wide",
    cell: ({ status }) => <span class="preview lines">{status || "On its way."}</span>,
  },
  { name: "Size", kind: "number", cell: ({ bytes }) => size(bytes ?? 0) },
  { name: "Sent", kind: "number", cell: ({ enqueuedAt }) => <When time={enqueuedAt} /> },
];

const BRIDGES: Column<Lists["bridges"]>[] = [
  { name: "Bridge", cell: ({ name, address }) => <Pair under={address}>{name}</Pair> },
  { name: "Out", cell: ({ outward }) => outward },
  { name: "In", cell: ({ inward }) => inward },
  {
    name: "State",
    cell: ({ state, problem }) => (
      <Pair under={problem}>
        <Badge tone={state === "connected" ? "good" : "warn"}>{words(state)}</Badge>
      </Pair>
    ),
  },
];

export function Transmission({ query: { service, after } }: Address) {
  const status = useApi<Diagnosis>("status", {}, 3_000);
  const queue = useApi<Rows<Unsent>>("transmissions", { service, after }, 5_000);
  const waits = status.data?.waiting.filter(isOfTransmission) ?? [];
  const nothing = (
    <Empty title={`Nothing ${after ? "more " : ""}waits to leave${service ? " for that service" : ""}`} />
  );

  return (
    <Page title="Transmission" about="What has been sent, and has not reached its service yet.">
      {waits.length > 0 && (
        <Section title="Held up">
          <Waits waits={waits} />
        </Section>
      )}
      <Section title="Links">
        <List name="links" columns={LINKS}>
          <Empty title="There are no links">A route, a peer or a forwarder makes one.</Empty>
        </List>
      </Section>
      <Section
        title="Transmission queue"
        about={after && `After the first ${number(Number(after))}. Rows move up as those ahead leave.`}
      >
        <Filters fields={[{ name: "service", label: "To service", isWide: true }]} />
        <Loaded answer={queue}>
          {({ rows, next }) => (
            <>
              <Table rows={rows} columns={MESSAGES} empty={nothing} />
              <Pager next={next} />
            </>
          )}
        </Loaded>
      </Section>
      <Section title="AMQP bridges">
        <List name="bridges" columns={BRIDGES}>
          <Empty title="There are no bridges">One moves messages to and from another broker.</Empty>
        </List>
      </Section>
    </Page>
  );
}
