const SAVEPOINT =
  /^\s*(?:savepoint|(rollback)\s+(?:(?:work|transaction)\s+)?to(?:\s+savepoint)?)\s+("[^"]*"|[^\s;]+)/i;

/** Follows the savepoints that users' SQL sets, so that what we remember of a transaction rolls back with it. */
export class SavepointMarks {
  #undo: Map<string, () => void> | undefined;

  /** `mark` returns the function that forgets all that happens after it. True if `sql` rolls back. */
  follow(sql: string, mark: () => () => void): boolean {
    const [, rollback, spelling] = SAVEPOINT.exec(sql) ?? [];
    if (spelling === undefined) return false;
    const name = spelling.startsWith('"') ? spelling.slice(1, -1) : spelling.toLowerCase();
    this.#undo ??= new Map();
    if (rollback) this.#undo.get(name)?.();
    else this.#undo.set(name, mark());
    return rollback !== undefined;
  }
}
