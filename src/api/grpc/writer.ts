import { WIRE } from "../protobuf/reader.ts";
import type { Int64 } from "../values.ts";

function varint(value: Int64): Buffer {
  const bytes: number[] = [];
  // A negative number travels as its 64-bit two's complement.
  let rest = BigInt.asUintN(64, BigInt(value));
  for (; rest >= 0x80n; rest >>= 7n) bytes.push(Number(rest & 0x7fn) | 0x80);
  bytes.push(Number(rest));
  return Buffer.from(bytes);
}

/** Collects one message's fields. */
export class MessageWriter {
  readonly #parts: Uint8Array[] = [];

  integer(field: number, value: Int64): void {
    this.#parts.push(varint((field << 3) | WIRE.varint), varint(value));
  }

  delimited(field: number, content: Uint8Array): void {
    this.#parts.push(varint((field << 3) | WIRE.delimited), varint(content.length), content);
  }

  finish(): Buffer {
    return Buffer.concat(this.#parts);
  }
}
