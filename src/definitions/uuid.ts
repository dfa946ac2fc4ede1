const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

/** For an id from outside, such as a group's or a handle, which PostgreSQL would refuse with a syntax error. */
export function isUuid(text: string): boolean {
  return UUID.test(text);
}
