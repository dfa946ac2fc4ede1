import type { Column } from "../translate/scope.js";
import { raise } from "../translate/sql.js";
import type { Unit } from "./unit.js";

/** A cursor in PL/pgSQL. As in T-SQL, it reads variables when it is declared, and tables when it is opened. */
export class HeldCursor {
  columns: readonly Column[] = [];
  readonly portal: string;
  /** Which of `#openings` is in force, since each branch of an IF may declare the same name. */
  readonly #chosen: string;
  readonly #openings: string[] = [];

  constructor(
    private readonly unit: Unit,
    private readonly key: string,
  ) {
    this.portal = unit.variable(key, "refcursor");
    this.#chosen = unit.variable(`${key} declaration`, "int");
  }

  /** Where it keeps the value that a variable had. */
  copyOf(name: string, type: string): string {
    return this.unit.variable(`${this.key} copy ${name}`, type);
  }

  declare(locks: readonly string[], sql: string, columns: readonly Column[]): string {
    this.columns = columns;
    const count = this.#openings.push([...locks, `open ${this.portal} scroll for ${sql};`].join("; "));
    return `${this.portal} := null; ${this.#chosen} := ${count};`;
  }

  act(action: "OPEN" | "CLOSE" | "DEALLOCATE"): string {
    const close = `if ${this.portal} is not null then close ${this.portal}; ${this.portal} := null; end if;`;
    if (action === "CLOSE") return `${this.requireOpen()} ${close}`;
    if (action === "DEALLOCATE") return `${close} ${this.#chosen} := null;`;
    const branches = this.#openings.map((opening, i) => `when ${i + 1} then ${opening}`).join(" ");
    return `perform ${raise(16905, "The cursor is already open.")} where ${this.portal} is not null;
      case ${this.#chosen} ${branches} else perform ${raise(16916, "The cursor does not exist.")}; end case;`;
  }

  requireOpen(): string {
    return `if ${this.portal} is null then perform ${raise(16917, "Cursor is not open.")}; end if;`;
  }
}
