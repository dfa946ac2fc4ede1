/** An authority, and from it a pair for localhost and one for the caller "till". */
export async function certificates() {
  const { createAuthority, issue } = await import("../../dist/net/certificates.js");
  const authority = await createAuthority(1);
  const pair = async (name: string, hosts: string[]) => {
    const { cert, key } = await issue(authority, { name, hosts, days: 1 });
    return { cert, key };
  };
  return {
    ca: authority.cert,
    server: await pair("localhost", ["localhost"]),
    client: await pair("till", ["till"]),
  };
}
