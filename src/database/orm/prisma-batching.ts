import type pg from "pg";
import { SodaError } from "../../errors.js";

interface Loader {
  readonly options: unknown;
  request(request: unknown): Promise<unknown>;
}

type PrismaClient = { _requestHandler?: { dataloader?: Loader } } | undefined;

/**
 * Makes an ORM, and keeps its callers apart if it is Prisma. A Prisma client collects the `findUnique`
 * and `$transaction([])` calls of one tick, and runs them all in the async context of the first, which
 * would be another handler's transaction. No setting turns that off, so each caller gets its own collector.
 */
export function withoutSharedBatches(make: (pool: pg.Pool) => unknown, pool: pg.Pool, caller: () => object) {
  const { orm, usesPrisma } = watchForPrisma(make, pool);
  const shared = (orm as PrismaClient)?._requestHandler?.dataloader;
  if (orm instanceof Promise || (usesPrisma && !shared)) {
    throw new SodaError(
      "invalid_definition",
      "db returned a promise, or a Prisma client that Soda cannot reach",
      {
        hint: "Return the ORM itself, not an object that holds it. Prisma must be version 7.",
      },
    );
  }
  if (!shared) return orm;

  const Loader = shared.constructor as new (options: unknown) => Loader;
  const loaders = new WeakMap<object, Loader>();
  shared.request = (request) => {
    const key = caller();
    const loader = loaders.get(key) ?? new Loader(shared.options);
    loaders.set(key, loader);
    return loader.request(request);
  };
  return orm;
}

/** Prisma's adapter gives itself away by reading the pool's options as it is constructed. */
function watchForPrisma(make: (pool: pg.Pool) => unknown, pool: pg.Pool) {
  const { options } = pool;
  let usesPrisma = false;
  Object.defineProperty(pool, "options", {
    get() {
      usesPrisma = true;
      return options;
    },
  });
  const orm = make(pool);
  return { orm, usesPrisma };
}
