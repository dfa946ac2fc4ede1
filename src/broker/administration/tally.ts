/** A number of things of one kind, and where they are. */
export interface Tally {
  readonly queue: string | null;
  readonly service: string | null;
  readonly count: number;
  readonly oldestMs: number | null;
}

/** For each field of a part of the census, the query that fills it. */
export type Queries<Part> = Record<keyof Part, string>;

/** SQL for an age: null if `time` is, and zero if it is later than the snapshot's start. */
export const msSince = (time: string) =>
  `round(extract(epoch from greatest(now(), ${time}) - ${time}) * 1000)`;

/** SQL for the `count` and `oldestMs` of a group of rows. */
export const tallied = (time: string) => `count(*) as count, ${msSince(`min(${time})`)} as "oldestMs"`;

/**
 * Ends a GROUP BY over messages. An xid cannot be sorted, so the rows are hashed. `enable_sort` alone is not enough:
 * its penalty counts for nothing in a plan that pays it anyway, or a larger one.
 */
export const UNSORTED = "null::xid";

export function total(queue: string | null, tallies: readonly Tally[]): Tally {
  const ages = tallies.flatMap(({ oldestMs }) => oldestMs ?? []);
  return {
    queue,
    service: null,
    count: tallies.reduce((sum, { count }) => sum + count, 0),
    oldestMs: ages.length === 0 ? null : Math.max(...ages),
  };
}
