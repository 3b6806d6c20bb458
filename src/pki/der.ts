/**
 * The little of ASN.1's distinguished encoding (X.690) that certificates use. Every value is a tag, a length and
 * its content. An X.509 library would cost a third of the start-up budget just to load.
 */

export const Tag = {
  boolean: 0x01,
  integer: 0x02,
  bitString: 0x03,
  octetString: 0x04,
  objectId: 0x06,
  utf8String: 0x0c,
  utcTime: 0x17,
  generalizedTime: 0x18,
  bmpString: 0x1e,
  sequence: 0x30,
  set: 0x31,
} as const;

/** Set in a length's first byte when the rest of that byte counts the bytes that hold the length. */
const LONG_LENGTH = 0x80;
const MAX_LENGTH_BYTES = 4;
/** Set in every byte of an object identifier's component but its last. */
const MORE_FOLLOWS = 0x80;
const FIRST_FOUR_DIGIT_YEAR = 2050;

/** The tag `[number]` on a plain value. */
export function primitiveTag(number: number): number {
  return 0x80 | number;
}

/** The tag `[number]` around other values. */
export function constructedTag(number: number): number {
  return 0xa0 | number;
}

export function encode(tag: number, ...parts: readonly Uint8Array[]): Buffer {
  const content = Buffer.concat(parts);
  return Buffer.concat([Buffer.from([tag, ...lengthBytes(content.length)]), content]);
}

function lengthBytes(length: number): number[] {
  if (length < LONG_LENGTH) return [length];
  const bytes: number[] = [];
  for (let rest = length; rest > 0; rest >>>= 8) bytes.unshift(rest & 0xff);
  return [LONG_LENGTH | bytes.length, ...bytes];
}

export function sequence(...parts: readonly Uint8Array[]): Buffer {
  return encode(Tag.sequence, ...parts);
}

export function smallInteger(value: number): Buffer {
  return encode(Tag.integer, Buffer.of(value));
}

export function booleanTrue(): Buffer {
  return encode(Tag.boolean, Buffer.of(0xff));
}

export function bitString(bytes: Uint8Array, unusedBits = 0): Buffer {
  return encode(Tag.bitString, Buffer.of(unusedBits), bytes);
}

/** Takes the dotted form. The first two components share a byte, and the others are written in base 128. */
export function objectId(dotted: string): Buffer {
  const [first = 0, second = 0, ...rest] = dotted.split(".").map(Number);
  const bytes = [first * 40 + second, ...rest].flatMap((component) => {
    const digits = [component & 0x7f];
    for (let high = component >>> 7; high > 0; high >>>= 7) digits.unshift(MORE_FOLLOWS | (high & 0x7f));
    return digits;
  });
  return encode(Tag.objectId, Buffer.from(bytes));
}

export function time(atMs: number): Buffer {
  const date = new Date(atMs);
  const digits = date.toISOString().replace(/[-:T]|\.\d+/g, "");
  if (date.getUTCFullYear() >= FIRST_FOUR_DIGIT_YEAR) return encode(Tag.generalizedTime, Buffer.from(digits));
  return encode(Tag.utcTime, Buffer.from(digits.slice(2)));
}

export type Element = {
  readonly tag: number;
  readonly content: Buffer;
  /** The whole encoding, tag and length included. */
  readonly bytes: Buffer;
};

export class MalformedError extends Error {}

/** Splits bytes into the values that follow one another in them. It goes one level deep. */
export function decodeAll(bytes: Buffer): Element[] {
  const elements: Element[] = [];
  for (let rest = bytes; rest.length > 0; ) {
    const element = decodeFirst(rest);
    elements.push(element);
    rest = rest.subarray(element.bytes.length);
  }
  return elements;
}

function decodeFirst(bytes: Buffer): Element {
  const [tag, firstLengthByte] = bytes;
  if (tag === undefined || firstLengthByte === undefined) throw new MalformedError("asn1: data truncated");
  const extraBytes = firstLengthByte < LONG_LENGTH ? 0 : firstLengthByte - LONG_LENGTH;
  if (firstLengthByte === LONG_LENGTH || extraBytes > MAX_LENGTH_BYTES) throw new MalformedError("asn1: bad length");
  const start = 2 + extraBytes;
  if (start > bytes.length) throw new MalformedError("asn1: data truncated");
  const end = start + (extraBytes === 0 ? firstLengthByte : bytes.readUIntBE(2, extraBytes));
  if (end > bytes.length) throw new MalformedError("asn1: data truncated");
  return { tag, content: bytes.subarray(start, end), bytes: bytes.subarray(0, end) };
}

export function expectTag(element: Element | undefined, tag: number): Element {
  if (element?.tag !== tag) throw new MalformedError("asn1: structure error: tags don't match");
  return element;
}

export function childrenOf(element: Element | undefined, tag: number = Tag.sequence): Element[] {
  return decodeAll(expectTag(element, tag).content);
}

export function isObjectId(element: Element | undefined, dotted: string): boolean {
  return element?.bytes.equals(objectId(dotted)) === true;
}
