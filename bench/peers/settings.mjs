// The fastest settings known for each peer. Zipf has not been tuned apart, and borrows from hot.
const skewed = (settings) => ({ hot: settings, zipf: settings });

export const DRAIN = {
  pgmq: {
    deep: { read: "read_grouped_rr", batch: 1000, jit: false },
    wide: { read: "read_grouped_head", batch: 2500, workers: 2 },
    ...skewed({ read: "read_grouped_rr", batch: 5000 }),
  },
  "pg-boss": { deep: { batch: 100 }, wide: { batch: 2500, workers: 2 }, ...skewed({ batch: 1000 }) },
  "graphile-worker": {
    deep: { workers: 16, localQueue: 50, pollMs: 1 },
    wide: { workers: 24, localQueue: 1000 },
    ...skewed({ workers: 16, localQueue: 500, pollMs: 1 }),
  },
  dbos: { deep: { pollMs: 10, pool: 10 }, wide: { pollMs: 100, workers: 2000 }, ...skewed({ pollMs: 1 }) },
};

export const ONE_PER_TRANSACTION = {
  pgmq: { deep: { workers: 4 }, wide: { workers: 4 }, ...skewed({ workers: 4 }) },
  "pg-boss": { deep: { workers: 8 }, wide: { workers: 2 }, ...skewed({ workers: 8 }) },
};

export const LATENCY = {
  pgmq: { notify: true },
  "pg-boss": { notify: true, fetchAgain: false },
  "graphile-worker": {},
  dbos: { pollMs: 1 },
};
