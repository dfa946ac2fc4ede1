import { shared } from "./shared.js";

const STORED = `soda ${location.pathname}`;
const TIMEOUT_MS = 60_000;

/** The session's secret. Unlike a cookie it is sent only by this code, and never to another port. */
export const token = shared(localStorage.getItem(STORED));
/** Why the sign-in page is shown. */
export const refusal = shared<string | null>(null);
/** What cannot be reached, if anything. */
export const outage = shared<string | null>(null);

export function keepToken(value: string | null): void {
  if (value === null) localStorage.removeItem(STORED);
  else localStorage.setItem(STORED, value);
  token.set(value);
}

addEventListener("storage", () => token.set(localStorage.getItem(STORED)));

export class ApiError extends Error {
  constructor(
    message: string,
    /** The same request may well succeed later. */
    readonly isOutage = false,
  ) {
    super(message);
  }
}

interface Call {
  method?: string;
  secret?: string;
  signal?: AbortSignal;
}

export async function call<T>(path: string, { method, secret, signal }: Call = {}): Promise<T> {
  const bearer = secret ?? token.get();
  // What changes something is waited for, however long it takes.
  const limits = signal ? [signal, AbortSignal.timeout(TIMEOUT_MS)] : [];
  let response: Response;
  let answer: T & { detail?: string };
  try {
    response = await fetch(`api/${path}`, {
      method,
      headers: { authorization: `Bearer ${bearer}` },
      signal: AbortSignal.any(limits),
    });
    answer = await response.json();
  } catch (error) {
    throw signal?.aborted ? error : unreachable("The host cannot be reached.");
  }
  if (response.status === 503)
    throw unreachable("The host is busy or closing, or cannot reach its database.");
  outage.set(null);
  if (response.ok) return answer;
  const detail = answer.detail ?? `The host answered ${response.status}.`;
  if (response.status === 401 && bearer === token.get()) {
    refusal.set(detail);
    keepToken(null);
  }
  throw new ApiError(detail);
}

function unreachable(message: string): ApiError {
  outage.set(message);
  return new ApiError(message, true);
}
