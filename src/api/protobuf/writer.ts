import type { Int64 } from "../values.ts";
import { WIRE } from "./reader.ts";

const INITIAL_BYTES = 1024;
const MAX_VARINT_BYTES = 10;

/** Writes protobuf fields, in the order of the calls, into one growing buffer. */
export class MessageWriter {
  #bytes: Buffer = Buffer.alloc(INITIAL_BYTES);
  #length = 0;

  integer(number: number, value: Int64): void {
    this.#tag(number, WIRE.varint);
    this.#varint(value);
  }

  double(number: number, value: number): void {
    this.#tag(number, WIRE.fixed64);
    this.#reserve(8);
    this.#length = this.#bytes.writeDoubleLE(value, this.#length);
  }

  text(number: number, value: string, encoding: "utf8" | "base64" = "utf8"): void {
    const byteLength = Buffer.byteLength(value, encoding);
    this.#tag(number, WIRE.delimited);
    this.#varint(byteLength);
    this.#reserve(byteLength);
    this.#length += this.#bytes.write(value, this.#length, encoding);
  }

  /** A nested message, made of whatever `writeFields` writes. */
  message(number: number, writeFields: () => void): void {
    this.#tag(number, WIRE.delimited);
    const start = this.#length;
    writeFields();
    // The length goes first but is known only now, so the fields move up to make room for it.
    const end = this.#length;
    this.#varint(end - start);
    const lengthBytes = Buffer.from(this.#bytes.subarray(end, this.#length));
    this.#bytes.copyWithin(start + lengthBytes.length, start, end);
    this.#bytes.set(lengthBytes, start);
  }

  finish(): Uint8Array {
    return Buffer.from(this.#bytes.subarray(0, this.#length));
  }

  #tag(number: number, wireType: number): void {
    this.#varint(number * 8 + wireType);
  }

  #varint(value: Int64): void {
    this.#reserve(MAX_VARINT_BYTES);
    let rest = BigInt.asUintN(64, BigInt(value));
    for (; rest > 0x7fn; rest >>= 7n) this.#bytes[this.#length++] = Number(rest & 0x7fn) | 0x80;
    this.#bytes[this.#length++] = Number(rest);
  }

  #reserve(byteLength: number): void {
    const needed = this.#length + byteLength;
    if (needed > this.#bytes.length) this.#bytes = Buffer.concat([this.#bytes], 2 * needed);
  }
}
