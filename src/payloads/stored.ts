import type { Change, PayloadFacts } from "../definitions/claims.js";
import type { Queryable } from "../definitions/query.js";
import { SodaError } from "../errors.js";
import { badChange, MAX_PART_BYTES } from "./faults.js";
import { edit } from "./parts.js";
import { type Store, Version } from "./version.js";

export { fragments } from "./parts.js";
export { inMemory } from "./version.js";

const MAX_CHANGES = 1000;
/** Every read and patch goes over them all. */
const MAX_EXTENTS = 20_000;

const OPEN = `
  select content_type, format, version, size, stored, extents::text, outline
  from soda.open_payload($1, $2)`;
const READ = "select soda.read_extents($1, $2::text::jsonb) as bytes";
const FILTER = "select soda.filters_without($1, $2) as ids";
const INDEX = "select soda.index_payload($1, $2, $3, $4, $5)";
const PATCH = `
  select soda.patch_payload($1, $2, $3, $4::text::jsonb, $5, $6, $7, $8, $9)`;

export async function open(
  from: Queryable,
  claim: string,
  forPatch = false,
): Promise<{ facts: PayloadFacts; version: Version }> {
  const [row] = (await from.query(OPEN, [claim, forPatch])).rows;
  const store: Store = {
    read: async (extents) => (await from.query(READ, [claim, JSON.stringify(extents)])).rows[0].bytes,
    filtersWithout: async (bits) => (await from.query(FILTER, [claim, bits])).rows[0].ids,
    index: ({ first, bits }, outline) =>
      from.query(INDEX, [claim, row.version, first, bits, outline ? JSON.stringify(outline) : null]),
  };
  const size = Number(row.size);
  const version = new Version(store, {
    format: row.format,
    size,
    extents: JSON.parse(row.extents),
    outline: JSON.parse(row.outline),
    stored: forPatch ? Number(row.stored) : undefined,
  });
  return { facts: { contentType: row.content_type, size, version: Number(row.version) }, version };
}

/** Inside a transaction. Nothing is written until every change has been worked out. */
export async function patch(
  tx: Queryable,
  claim: string,
  changes: readonly Change[],
  ifVersion?: number,
): Promise<number> {
  if (changes.length === 0 || changes.length > MAX_CHANGES)
    throw badChange(`it has ${changes.length} changes`, `Pass 1 to ${MAX_CHANGES}.`);
  // As a conflict, it would have its caller try again for ever.
  if (ifVersion !== undefined && !Number.isInteger(ifVersion))
    throw badChange("ifVersion is not a whole number", "Pass the version that describe() or patch() gave.");
  const { facts, version } = await open(tx, claim, true);
  if (ifVersion !== undefined && ifVersion !== facts.version) {
    throw new SodaError(
      "claim_conflict",
      `the payload is at version ${facts.version}, and not ${ifVersion}`,
      {
        hint: "Read it again, and repeat the patch.",
      },
    );
  }
  for (const change of changes) {
    await edit(version, change);
    if (version.added.length > MAX_PART_BYTES)
      throw badChange("it adds more than 8 MiB", "Make several patches.");
  }
  if (version.extents.length > MAX_EXTENTS)
    throw badChange(
      "the payload has been changed in over 10,000 places",
      "Put a copy: claims.put(claims.stream(ticket), options).",
    );
  const { added, extents, newFilters, oldFilters } = version;
  await tx.query(PATCH, [
    claim,
    facts.version + 1,
    added,
    JSON.stringify(extents),
    JSON.stringify((await version.top()).part),
    newFilters[0]?.first ?? 0,
    Buffer.concat(newFilters.map(({ bits }) => bits)),
    oldFilters,
    JSON.stringify(
      changes.map(({ op, path, namespaces, value, json }) => ({ op, path, namespaces, value, json })),
    ),
  ]);
  return facts.version + 1;
}
