import { createHash } from "node:crypto";
import { UserError } from "../environment/errors.ts";
import type { Cache, Stored } from "./cache.ts";
import { type Records, recordName } from "./records.ts";

/**
 * A snapshot is lines of text:
 *
 *     flotilla snapshot 1
 *     revision 812
 *     807 "pods/default/web" {"kind":"Pod",…}      one line per object: its revision, its name, its record
 *     sha256 9f86…                                  of every byte before this line
 */
export const SNAPSHOT_VERSION = 1;

/**
 * The cluster went on after its snapshot was taken, and clients remember those resourceVersions. A restored store
 * starts this far ahead, which gives none of them a second meaning and makes every watcher list again.
 */
export const RESTORE_LEAP = 1_000_000_000;

export type SnapshotContent = { readonly revision: number; readonly objects: readonly Stored[] };

/** These describe the servers of the day, and would mislead those of a restored cluster. */
const UNSAVED_COLLECTIONS = ["servers.flotilla.dev", "nodenumbers.flotilla.dev"];

const NEWLINE = Buffer.from("\n");
const CHUNK_BYTES = 256 * 1024;
const RECORD_LINE = /^(\d+) ("(?:[^"\\]|\\.)*") /;

/** Objects never change, so holding on to them is all it takes to be consistent while writes go on. */
export function contentOf(cache: Cache): SnapshotContent {
  const objects = cache.all().filter(({ collection }) => !UNSAVED_COLLECTIONS.includes(collection));
  return { revision: cache.revision, objects };
}

export function* encodeSnapshot({ revision, objects }: SnapshotContent, records: Records): Iterable<Buffer> {
  const hash = createHash("sha256");
  let pieces: Buffer[] = [Buffer.from(`flotilla snapshot ${SNAPSHOT_VERSION}\nrevision ${revision}\n`)];
  let bytes = 0;
  const takeChunk = (): Buffer => {
    const chunk = Buffer.concat(pieces);
    hash.update(chunk);
    pieces = [];
    bytes = 0;
    return chunk;
  };
  for (const { collection, entry } of objects) {
    const name = recordName(collection, entry.key);
    pieces.push(Buffer.from(`${entry.revision} ${JSON.stringify(name)} `), ...records.encode(name, entry), NEWLINE);
    bytes += entry.json.length;
    if (bytes >= CHUNK_BYTES) yield takeChunk();
  }
  yield takeChunk();
  yield Buffer.from(`sha256 ${hash.digest("hex")}\n`);
}

function* linesOf(bytes: Buffer): Iterable<Buffer> {
  for (let start = 0, end = bytes.indexOf(NEWLINE); end !== -1; start = end + 1, end = bytes.indexOf(NEWLINE, start)) {
    yield bytes.subarray(start, end);
  }
}

/** Returns all that the checksum covers, once the file has proved to be whole and of a version that we read. */
export function verifySnapshot(bytes: Buffer, source: string): Buffer {
  const version = /^flotilla snapshot (\d+)\r?\n/.exec(bytes.toString("latin1", 0, 40))?.[1];
  if (version === undefined) throw new UserError(`${source} is not a Flotilla snapshot. Check the path.`);
  if (Number(version) > SNAPSHOT_VERSION) {
    throw new UserError(
      `${source} has format ${version}, and this Flotilla reads up to ${SNAPSHOT_VERSION}. Upgrade Flotilla.`,
    );
  }
  const body = bytes.subarray(0, bytes.lastIndexOf(NEWLINE, -2) + 1);
  if (bytes.toString("latin1", body.length) !== `sha256 ${createHash("sha256").update(body).digest("hex")}\n`) {
    throw new UserError(`${source} is damaged or incomplete: its checksum does not match. Use another copy.`);
  }
  return body;
}

/** `source` names the snapshot in messages. */
export function decodeSnapshot(bytes: Buffer, source: string, records: Records): SnapshotContent {
  const [, header, ...lines] = linesOf(verifySnapshot(bytes, source));
  const revision = Number(/^revision (\d+)$/.exec(header?.toString() ?? "")?.[1]);
  const malformed = (line: number): UserError =>
    new UserError(`${source} is damaged at line ${line}. Use another copy.`);
  if (Number.isNaN(revision)) throw malformed(2);
  const objects = lines.map((line, index) => {
    const [start, objectRevision, name] = RECORD_LINE.exec(line.toString()) ?? [];
    if (start === undefined || name === undefined) throw malformed(index + 3);
    return records.decode(String(JSON.parse(name)), line.subarray(Buffer.byteLength(start)), Number(objectRevision));
  });
  return { revision, objects };
}
