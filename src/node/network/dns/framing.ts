/** Over TCP, each DNS message follows its length in two bytes. */

import type { Readable } from "node:stream";

const LENGTH_BYTES = 2;

export function framed(message: Buffer): Buffer {
  const length = Buffer.alloc(LENGTH_BYTES);
  length.writeUInt16BE(message.length);
  return Buffer.concat([length, message]);
}

/** Reads on only as messages are taken, so it holds one message and one chunk at most. */
export async function* messagesFrom(stream: Readable): AsyncGenerator<Buffer> {
  let held = Buffer.alloc(0);
  for await (const chunk of stream.iterator({ destroyOnReturn: false })) {
    held = Buffer.concat([held, chunk]);
    while (held.length >= LENGTH_BYTES && held.length >= LENGTH_BYTES + held.readUInt16BE()) {
      const end = LENGTH_BYTES + held.readUInt16BE();
      yield held.subarray(LENGTH_BYTES, end);
      held = held.subarray(end);
    }
  }
}
