import type { HostStatus } from "../../src/broker/administration/hosts.js";
import { duration } from "../parts/format.js";
import { List } from "../parts/list.js";
import { Empty, Page } from "../parts/page.js";
import type { Column } from "../parts/table.js";
import { Names } from "../parts/values.js";

const COLUMNS: Column<HostStatus>[] = [
  { name: "Host", cell: ({ name }) => name },
  {
    name: "Services",
    kind: "wide",
    cell: ({ services }) =>
      services.length > 0 ? (
        <Names names={services} />
      ) : (
        <span class="quiet">Timers, checks and routes only</span>
      ),
  },
  { name: "Up for", kind: "number", cell: ({ uptimeMs }) => duration(uptimeMs) },
];

export function Hosts() {
  return (
    <Page title="Hosts" about="The processes that run handlers, fire timers and dial routes.">
      <section class="card">
        <List name="hosts" columns={COLUMNS}>
          <Empty title="No host is running">
            Handlers, timers and routes need one: <code>soda serve</code>
          </Empty>
        </List>
      </section>
    </Page>
  );
}
