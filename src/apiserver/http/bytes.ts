import type { OutgoingHttpHeaders } from "node:http";
import { pipeline, Readable } from "node:stream";
import { createGzip } from "node:zlib";
import type { HttpRequest, HttpResponse } from "./message.ts";

/** A body, whole or as pieces that are made when they are asked for. Pieces can be gone through once. */
export type Bytes = Buffer | Iterable<Buffer>;

/** Smaller answers are not worth compressing. */
const GZIP_FROM_BYTES = 128 * 1024;
/** A long list goes out in chunks of about this size, so that it is never copied whole. */
const CHUNK_BYTES = 256 * 1024;

export function joined(bytes: Bytes): Buffer {
  return Buffer.isBuffer(bytes) ? bytes : Buffer.concat([...bytes]);
}

/** Takes pieces until they come to `leastBytes` or run out. */
function take(pieces: Iterator<Buffer>, leastBytes: number): Buffer {
  const taken: Buffer[] = [];
  let length = 0;
  while (length < leastBytes) {
    const next = pieces.next();
    if (next.done) break;
    taken.push(next.value);
    length += next.value.length;
  }
  return Buffer.concat(taken, length);
}

function* inChunks(first: Buffer, rest: Iterator<Buffer>): Iterable<Buffer> {
  for (let chunk = first; chunk.length > 0; chunk = take(rest, CHUNK_BYTES)) yield chunk;
}

/** The same bytes: joined if they are fewer than `limit`, and otherwise in chunks. No more are made than it takes to tell. */
export function wholeIfUnder(limit: number, bytes: Bytes): Bytes {
  if (Buffer.isBuffer(bytes)) return bytes;
  const pieces = bytes[Symbol.iterator]();
  const first = take(pieces, limit);
  return first.length < limit ? first : inChunks(first, pieces);
}

/** Sends a body from memory, compressed if it is large and the client can take that. */
export function bytesResponse(
  request: HttpRequest,
  status: number,
  headers: OutgoingHttpHeaders,
  bytes: Bytes,
): HttpResponse {
  const body = wholeIfUnder(GZIP_FROM_BYTES, bytes);
  if (Buffer.isBuffer(body) && body.length < GZIP_FROM_BYTES) return { status, headers, body };
  const compresses = /\bgzip\b/.test(String(request.headers["accept-encoding"] ?? ""));
  return {
    status,
    headers: compresses ? { ...headers, "content-encoding": "gzip", vary: "Accept-Encoding" } : headers,
    body(out) {
      const stages = compresses ? [createGzip({ level: 1, chunkSize: CHUNK_BYTES })] : [];
      // A client that went away needs no report, and whoever makes the pieces reports their failures.
      pipeline([Readable.from(body, { objectMode: false }), ...stages, out], () => {});
    },
  };
}
