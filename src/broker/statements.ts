// Whether the application's SQL would end the transaction that it has been lent.

const ENDS_TRANSACTION =
  /^(?:commit|end|abort|rollback(?!\s+(?:(?:work|transaction)\s+)?to\b)|prepare\s+transaction)\b/i;

const FILLER = /[\s;]+|--[^\r\n]*|(\/\*)/y;
const COMMENT_EDGE = /(\/\*)|\*\//g;

/** Words are taken whole, since one may hold a dollar sign or end in the E of an escape string. */
const TOKEN =
  /e'[^'\\]*(?:(?:\\.|'')[^'\\]*)*'?|'[^']*'?|"[^"]*"?|--[^\r\n]*|\/\*|;|\$(?!\d)[\w\x80-\uffff]*\$|[\w\x80-\uffff][\w$\x80-\uffff]*/gis;

export function endsTransaction(sql: string): boolean {
  return ENDS_TRANSACTION.test(fromFirstWord(sql));
}

/** The same for text that may hold several statements. */
export function scriptEndsTransaction(script: string): boolean {
  // The body of a function that is written BEGIN ATOMIC has semicolons, and then an END of its own.
  let [last, inBody] = [";", false];
  TOKEN.lastIndex = 0;
  for (let match = TOKEN.exec(script); match; match = TOKEN.exec(script)) {
    const [token] = match;
    if (token === "/*") TOKEN.lastIndex = endOfComment(script, TOKEN.lastIndex);
    if (token === "/*" || token.startsWith("--")) continue;
    if (token.startsWith("$")) {
      const end = script.indexOf(token, TOKEN.lastIndex);
      TOKEN.lastIndex = end < 0 ? script.length : end + token.length;
    } else if (last === ";" && ENDS_TRANSACTION.test(script.slice(match.index))) {
      if (!inBody || !/^end$/i.test(token)) return true;
      inBody = false;
    } else if (/^atomic$/i.test(token) && /^begin$/i.test(last)) inBody = true;
    else if (/^end$/i.test(token) && /^atomic$/i.test(last)) inBody = false;
    last = token;
  }
  return false;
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
