import { eventually, unique, type useLab } from "../support/lab.js";

type Lab = ReturnType<typeof useLab>;

/** A table of products, with rows 1 to 3 in the categories a, a and b. */
export async function products(lab: Lab): Promise<string> {
  const table = unique("product");
  await lab.rows(`
    create table ${table} (id int primary key, category text, stock int not null default 0, note text);
    insert into ${table} (id, category) values (1, 'a'), (2, 'a'), (3, 'b')`);
  return table;
}

/** A watch that records what it is given. */
export async function recording(broker, sql: string, values: unknown[] = [], options = {}) {
  const seen: unknown[] = [];
  const errors: unknown[] = [];
  const watch = await broker.watch(sql, values, (rows) => seen.push(rows), {
    onError: (error) => errors.push(error),
    ...options,
  });
  return { watch, seen, errors, latest: () => eventually(() => seen.at(-1)) };
}

/** Has the cache hold a result. Returns how to ask whether a change has concerned it since. */
export async function cached(broker, sql: string, values: unknown[]) {
  const read = () => broker.cache.sync().then(() => broker.cache.query(sql, values));
  let rows = await read();
  const isOutdated = async () => {
    const before = rows;
    rows = await read();
    return rows !== before;
  };
  await eventually(isOutdated).toBe(false);
  return isOutdated;
}

export const triggersOn = (lab: Lab, table: string) =>
  lab.value("select count(*)::int from pg_trigger where tgrelid = $1::regclass and not tgisinternal", table);

/** As an earlier release leaves it: the functions made for tables call one that the next upgrade drops. */
export const outdateKernel = (lab) =>
  lab.rows(`do $do$ declare made regprocedure; begin
    for made in select oid from pg_proc where soda.is_generated(proname) loop
      execute substring(pg_get_functiondef(made) from '^.*?\\nAS ') || $$'begin return soda.gone(); end'$$;
    end loop;
    update soda.broker set digest = 'old';
  end $do$`);
