import { TsqlError } from "../errors.js";
import type { Column } from "../translate/scope.js";
import { raise } from "../translate/sql.js";
import type { Unit } from "./unit.js";

interface Declaration {
  readonly opening: string;
  readonly columns: readonly Column[];
}

/** A cursor in PL/pgSQL. As in T-SQL, it reads variables when it is declared, and tables when it is opened. */
export class HeldCursor {
  readonly #portal: string;
  /** Which of `#declarations` is in force, since each branch of an IF may declare the same name. */
  readonly #chosen: string;
  readonly #declarations: Declaration[] = [];

  constructor(
    private readonly unit: Unit,
    private readonly key: string,
  ) {
    this.#portal = unit.variable(key, "refcursor");
    this.#chosen = unit.variable(`${key} declaration`, "int");
  }

  /** Where it keeps the value that a variable had. */
  copyOf(name: string, type: string): string {
    return this.unit.variable(`${this.key} copy ${name}`, type);
  }

  declare(locks: readonly string[], sql: string, columns: readonly Column[]): string {
    const opening = [...locks, `open ${this.#portal} scroll for ${sql};`].join("; ");
    return `${this.#portal} := null; ${this.#chosen} := ${this.#declarations.push({ opening, columns })};`;
  }

  act(action: "OPEN" | "CLOSE" | "DEALLOCATE"): string {
    const portal = this.#portal;
    // By the time of a CATCH, PostgreSQL has closed what its TRY opened.
    const close = `if exists (select from pg_catalog.pg_cursors c where c.name = ${portal}::text) then close ${portal}; end if; ${portal} := null;`;
    if (action === "CLOSE") return `${this.#requireOpen()} ${close}`;
    if (action === "DEALLOCATE") return `${close} ${this.#chosen} := null;`;
    return `perform ${raise(16905, "The cursor is already open.")} where ${portal} is not null;
      ${this.#choose(this.#declarations.map(({ opening }) => opening))}`;
  }

  /** `assign` writes what is done with a row. It may throw for a declaration that is not the one in force. */
  fetch(position: string, assign: (row: string, columns: readonly Column[]) => string): string {
    const row = this.unit.variable("row", "record");
    let refused = 0;
    const branches = this.#declarations.map(({ columns }) => {
      try {
        return assign(row, columns);
      } catch (error) {
        if (!(error instanceof TsqlError) || ++refused === this.#declarations.length) throw error;
        return `perform ${raise(error.number, error.message)};`;
      }
    });
    const status = this.unit.session("@@fetch_status");
    return `${this.#requireOpen()} fetch ${position} from ${this.#portal} into ${row};
      ${status} := case when found then 0 else -1 end; if found then ${this.#choose(branches)} end if;`;
  }

  #choose(branches: readonly string[]): string {
    const cases = branches.map((code, i) => `when ${i + 1} then ${code}`).join(" ");
    return `case ${this.#chosen} ${cases} else perform ${raise(16916, "The cursor does not exist.")}; end case;`;
  }

  #requireOpen(): string {
    return `if ${this.#portal} is null then perform ${raise(16917, "Cursor is not open.")}; end if;`;
  }
}
