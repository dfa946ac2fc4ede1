const BYTEA = 17;
const TEXT = 25;

type Element = string | Uint8Array | null | undefined;

const ELEMENTS = Symbol("elements");
type BinaryArray = Buffer & { [ELEMENTS]?: readonly Element[] };

/** A `bytea[]` parameter. Strings go as UTF-8. */
export const byteaArray = (elements: readonly Element[]): Buffer => binaryArray(BYTEA, elements);

export const textArray = (elements: readonly Element[]): Buffer => binaryArray(TEXT, elements);

/** What a binary array holds, for a driver that cannot send one. Undefined for any other Buffer. */
export function elementsOf(array: BinaryArray): (string | Buffer | null)[] | undefined {
  return array[ELEMENTS]?.map((element) => {
    if (element == null) return null;
    const bytes = Buffer.from(element);
    return array.readInt32BE(8) === BYTEA ? bytes : bytes.toString();
  });
}

/** The binary form, since the text form doubles bytes as hex and has every quote escaped and unescaped. */
function binaryArray(elementType: number, elements: readonly Element[]): Buffer {
  let size = 20;
  for (const element of elements) size += 4 + (element == null ? 0 : Buffer.byteLength(element));
  const array: BinaryArray = Buffer.allocUnsafe(size);
  array[ELEMENTS] = elements;
  // Dimensions, "may hold nulls", element type, length, lower bound.
  for (const [i, field] of [1, 1, elementType, elements.length, 1].entries())
    array.writeInt32BE(field, i * 4);
  let offset = 20;
  for (const element of elements) {
    let length = -1;
    if (typeof element === "string") length = array.write(element, offset + 4);
    else if (element) {
      array.set(element, offset + 4);
      length = element.length;
    }
    array.writeInt32BE(length, offset);
    offset += 4 + Math.max(length, 0);
  }
  return array;
}
