// What the application's SQL does to the transaction and the session that it has been lent.

const ENDS_TRANSACTION =
  /^(?:commit|end|abort|rollback(?!\s+(?:(?:work|transaction)\s+)?to\b)|prepare\s+transaction)\b/i;
const SETS = /^(?:do\b|set\b(?!\s+(?:local\s+(?!\s|role\b|session\b)|constraints\b|transaction\b)))/i;
const CALLS_SET_CONFIG = /\bset_config\s*\((?!'(?!role')[^()]*,\s*true\s*\))/i;

const FILLER = /[\s;]+|--[^\r\n]*|(\/\*)/y;
const COMMENT_EDGE = /(\/\*)|\*\//g;

export function endsTransaction(sql: string): boolean {
  return ENDS_TRANSACTION.test(fromFirstWord(sql));
}

/** Whether it may change the role, or a setting beyond its transaction. */
export function setsSomething(sql: string): boolean {
  return SETS.test(fromFirstWord(sql)) || CALLS_SET_CONFIG.test(sql);
}

/** Not one pattern, since block comments nest. */
function fromFirstWord(sql: string): string {
  for (let at = 0; ; ) {
    FILLER.lastIndex = at;
    const filler = FILLER.exec(sql);
    if (!filler) return sql.slice(at);
    at = filler[1] ? endOfComment(sql, FILLER.lastIndex) : FILLER.lastIndex;
  }
}

function endOfComment(sql: string, inside: number): number {
  COMMENT_EDGE.lastIndex = inside;
  for (let depth = 1; depth > 0; ) {
    const edge = COMMENT_EDGE.exec(sql);
    if (!edge) return sql.length;
    depth += edge[1] ? 1 : -1;
  }
  return COMMENT_EDGE.lastIndex;
}
