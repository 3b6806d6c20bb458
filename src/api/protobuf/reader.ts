import { type ApiError, badRequest } from "../errors.ts";
import { MAX_NESTING } from "../json.ts";
import type { Int64 } from "../values.ts";

export const WIRE = { varint: 0, fixed64: 1, delimited: 2, fixed32: 5 } as const;

const MAX_VARINT_BYTES = 10;
/** Seven bytes of a varint hold 49 bits, which a double holds exactly. */
const EXACT_VARINT_BYTES = 7;
const MORE_BYTES_FOLLOW = 0x80;

export function malformed(problem: string): ApiError {
  return badRequest(`invalid protobuf: ${problem}`);
}

/** Reads one message's fields in turn. Every read either moves forward within the message or throws. */
export class MessageReader {
  readonly #bytes: Buffer;
  readonly #end: number;
  readonly #depth: number;
  #offset: number;
  #wireType: number = WIRE.varint;

  constructor(bytes: Buffer, start = 0, end: number = bytes.length, depth = 0) {
    if (depth > MAX_NESTING) throw malformed(`exceeded max depth: messages may nest ${MAX_NESTING} levels deep`);
    this.#bytes = bytes;
    this.#offset = start;
    this.#end = end;
    this.#depth = depth;
  }

  get atEnd(): boolean {
    return this.#offset >= this.#end;
  }

  get isDelimited(): boolean {
    return this.#wireType === WIRE.delimited;
  }

  /** Moves to the next field and gives its number. The caller then reads or skips its value. */
  nextField(): number {
    const tag = this.#varint();
    if (typeof tag !== "number" || tag < 8 || tag > 0xffff_ffff) throw malformed("illegal field number");
    this.#wireType = tag & 7;
    return tag >>> 3;
  }

  int64(): Int64 {
    this.#expect(WIRE.varint);
    return this.#varint();
  }

  int32(): number {
    const value = this.int64();
    return typeof value === "number" ? value | 0 : Number(BigInt.asIntN(32, value));
  }

  boolean(): boolean {
    return this.int64() !== 0;
  }

  double(): number {
    this.#expect(WIRE.fixed64);
    const value = this.#bytes.readDoubleLE(this.#advance(8));
    if (!Number.isFinite(value)) throw malformed("a number is not finite");
    return value;
  }

  text(encoding: "utf8" | "base64" = "utf8"): string {
    const start = this.#delimited();
    return this.#bytes.toString(encoding, start, this.#offset);
  }

  /** A view of the input, not a copy. */
  bytes(): Buffer {
    const start = this.#delimited();
    return this.#bytes.subarray(start, this.#offset);
  }

  /** A reader of the nested message, or of the packed integers, in the current field. */
  message(): MessageReader {
    const start = this.#delimited();
    return new MessageReader(this.#bytes, start, this.#offset, this.#depth + 1);
  }

  skip(): void {
    if (this.#wireType === WIRE.varint) this.#varint();
    else if (this.#wireType === WIRE.fixed64) this.#advance(8);
    else if (this.#wireType === WIRE.fixed32) this.#advance(4);
    else this.#delimited();
  }

  /** Reads a whole message, with a function for each field number that matters. */
  read(readers: Readonly<Record<number, () => void>>): void {
    while (!this.atEnd) {
      const readField = readers[this.nextField()];
      if (readField === undefined) this.skip();
      else readField();
    }
  }

  #expect(wireType: number): void {
    if (this.#wireType !== wireType) throw malformed(`wrong wire type ${this.#wireType}, expected ${wireType}`);
  }

  /** Steps over a length and that many bytes, and gives where the bytes began. */
  #delimited(): number {
    this.#expect(WIRE.delimited);
    return this.#advance(Number(this.#varint()));
  }

  #advance(length: number): number {
    const start = this.#offset;
    if (length < 0 || length > this.#end - start) throw malformed("unexpected end of message");
    this.#offset += length;
    return start;
  }

  #byte(): number {
    return this.#bytes[this.#advance(1)] ?? 0;
  }

  #varint(): Int64 {
    let low = 0;
    for (let index = 0, scale = 1; index < EXACT_VARINT_BYTES; index++, scale *= 128) {
      const byte = this.#byte();
      low += (byte & 0x7f) * scale;
      if (byte < MORE_BYTES_FOLLOW) return low;
    }
    let whole = BigInt(low);
    for (let index = EXACT_VARINT_BYTES; index < MAX_VARINT_BYTES; index++) {
      const byte = this.#byte();
      whole |= BigInt(byte & 0x7f) << BigInt(7 * index);
      if (byte >= MORE_BYTES_FOLLOW) continue;
      const signed = BigInt.asIntN(64, whole);
      return Number.isSafeInteger(Number(signed)) ? Number(signed) : signed;
    }
    throw malformed("integer overflow");
  }
}
