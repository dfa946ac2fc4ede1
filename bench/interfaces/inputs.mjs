// Inputs unlike the other suites'. Every ten messages have the same mix of sizes, so both runs of a cell do.
const BYTES = [50, 90, 200, 20_000, 120, 600, 60, 2500, 300, 7000];
const WORDS = ["Größe", "naïve", "заказ", "注文書", "طلب", "📦", "l'été", "crate", "Łódź", "δέμα"];
const GOLDEN = (Math.sqrt(5) - 1) / 2;

/** With numbers between the words, so that it does not compress to nothing. */
function prose(seed, bytes) {
  const parts = [];
  for (let [left, state] = [bytes, seed + 1]; left > 0; left -= Buffer.byteLength(parts.at(-1)) + 1) {
    state = (state * 48_271) % 2_147_483_647;
    parts.push(WORDS[state % WORDS.length] + (state % 46_656).toString(36));
  }
  return parts.join(" ");
}

export const keyOf = (n) =>
  `https://shop.example/${"régions/europe/".repeat(10)}顧客/${n}?view=orders&lang=de`;

function message(n, key, isXml, bytes) {
  const note = prose(n, bytes - 25);
  const body = isXml ? `<order n="${n}">${note}</order>` : { n, note };
  const text = isXml ? body : JSON.stringify(body);
  const type = `//shop.example/types/${isXml ? "Bestellung" : "Order"}`;
  return { n, key, isXml, type, note, body, text, topic: `orders.région-${n % 7}.${n}.paid` };
}

/** A third are XML. There is a key for every five, and the busiest tenth of the keys have nearly half of them. */
export function messages(count) {
  return Array.from({ length: count }, (_, n) => {
    const key = keyOf(Math.floor((count / 5) * ((n * GOLDEN) % 1) ** 3));
    return message(n, key, n % 3 === 2, BYTES[n % BYTES.length]);
  });
}

export const jsonMessages = (count) =>
  messages(count).map(({ n, key }) => message(n, key, false, BYTES[n % 10]));
export const withOwnKeys = (count) => messages(count).map((item) => ({ ...item, key: keyOf(item.n) }));
export const oneLargeMessage = (kilobytes) => [message(0, keyOf(0), true, 1000 * kilobytes)];

/** For a table. They are short, since there are many. */
export const shortMessages = (count) =>
  Array.from({ length: count }, (_, n) => message(n, keyOf(n), false, 80));

export const serviceNames = (count, round) =>
  Array.from({ length: count }, (_, n) => `//shop.example/filialen/${round}/Zürich-${n}`);
