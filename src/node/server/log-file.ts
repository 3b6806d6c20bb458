/**
 * Reads a container's log. Each line of the file is `TIME STREAM TAG TEXT`, where the tag P marks text that the next
 * line continues, and F text that ends a line. Files are read as Latin-1, which passes every byte through unchanged.
 */
import { watch } from "node:fs";
import { type FileHandle, open, stat } from "node:fs/promises";
import { systemCodeOf } from "../../environment/errors.ts";

export type LogQuery = {
  readonly follow: boolean;
  readonly timestamps: boolean;
  readonly tailLines?: number;
  readonly sinceMs?: number;
  readonly limitBytes?: number;
};

const BLOCK_BYTES = 64 * 1024;
const NEWLINE = 0x0a;
/** How often a follower checks that the container still runs. New text wakes it at once. */
const LOOK_INTERVAL_MS = 250;
const LOG_LINE = /^(\S+) \S+ (\S+) (.*)$/s;

/** Where the last `count` whole lines start. */
async function tailOffset(file: FileHandle, count: number): Promise<number> {
  const block = Buffer.alloc(BLOCK_BYTES);
  let newlinesToPass = count;
  for (let end = (await file.stat()).size; end > 0; end -= BLOCK_BYTES) {
    const start = Math.max(end - BLOCK_BYTES, 0);
    const { bytesRead } = await file.read(block, 0, end - start, start);
    for (let index = bytesRead - 1; index >= 0; index--) {
      if (block[index] === NEWLINE && newlinesToPass-- === 0) return start + index + 1;
    }
  }
  return 0;
}

/** Gives the time nine decimals, so that stamped lines align and sort. */
function fixedWidth(time: string): string {
  return time.replace(
    /(:\d\d)(?:\.(\d+))?(?=Z|[+-]\d)/,
    (_, seconds, decimals = "") => `${seconds}.${decimals.padEnd(9, "0")}`,
  );
}

/** Turns the file's text, in pieces of any size, into what the container printed. */
function createRenderer({ sinceMs, timestamps }: LogQuery): (piece: string) => string {
  let unfinished = "";
  let isLineStart = true;
  return (piece) => {
    const lines = (unfinished + piece).split("\n");
    unfinished = lines.pop() ?? "";
    let rendered = "";
    for (const line of lines) {
      const [, time, tags = "", text] = LOG_LINE.exec(line) ?? [];
      if (time === undefined || (sinceMs !== undefined && Date.parse(time) < sinceMs)) continue;
      if (timestamps && isLineStart) rendered += `${fixedWidth(time)} `;
      isLineStart = !tags.startsWith("P");
      rendered += isLineStart ? `${text}\n` : text;
    }
    return rendered;
  };
}

/** Whether rotation has put another file at the path. */
async function isReplaced(file: FileHandle, path: string): Promise<boolean> {
  try {
    return (await stat(path)).ino !== (await file.stat()).ino;
  } catch (error) {
    if (systemCodeOf(error) === "ENOENT") return false;
    throw error;
  }
}

type Alarm = { next(): Promise<void>; close(): void };

/** Rings when the file changes, and at intervals. Where the system has no watches left, only at intervals. */
function alarmFor(path: string): Alarm {
  let wake: (() => void) | undefined;
  let hasRung = false;
  const ring = (): void => {
    hasRung = true;
    wake?.();
  };
  const timer = setInterval(ring, LOOK_INTERVAL_MS);
  let watcher: ReturnType<typeof watch> | undefined;
  try {
    watcher = watch(path, ring).on("error", ring);
  } catch {
    ring();
  }
  return {
    async next() {
      if (!hasRung) await new Promise<void>((resolve) => (wake = resolve));
      hasRung = false;
    },
    close() {
      clearInterval(timer);
      watcher?.close();
    },
  };
}

async function* readPieces(path: string, query: LogQuery, mayGrow: () => boolean): AsyncGenerator<string> {
  const block = Buffer.alloc(BLOCK_BYTES);
  let tailLines = query.tailLines;
  for (let hasNextFile = true; hasNextFile; tailLines = undefined) {
    const file = await open(path);
    const alarm = query.follow ? alarmFor(path) : undefined;
    try {
      let offset = tailLines === undefined ? 0 : await tailOffset(file, tailLines);
      while (true) {
        // Both are asked before the read, so that a last read always comes after the last write.
        const isWritten = alarm !== undefined && mayGrow();
        hasNextFile = alarm !== undefined && (await isReplaced(file, path));
        const { bytesRead } = await file.read(block, 0, BLOCK_BYTES, offset);
        offset += bytesRead;
        if (bytesRead > 0) yield block.toString("latin1", 0, bytesRead);
        else if (isWritten && !hasNextFile) await alarm.next();
        else break;
      }
    } finally {
      alarm?.close();
      await file.close();
    }
  }
}

/** A followed log goes on, across rotations, for as long as `mayGrow` says so. */
export async function* readLog(path: string, query: LogQuery, mayGrow: () => boolean): AsyncGenerator<Buffer> {
  const render = createRenderer(query);
  let bytesLeft = query.limitBytes ?? Number.POSITIVE_INFINITY;
  for await (const piece of readPieces(path, query, mayGrow)) {
    const text = render(piece).slice(0, bytesLeft);
    if (text !== "") yield Buffer.from(text, "latin1");
    bytesLeft -= text.length;
    if (bytesLeft === 0) return;
  }
}
