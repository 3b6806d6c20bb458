import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import type { Container } from "../../api/types/core-v1.ts";
import { systemCodeOf } from "../../environment/errors.ts";
import type { NodePaths } from "../paths.ts";
import type { RuntimeContainer } from "../runtimes/runtime.ts";

const MESSAGE_BYTES = 4096;
const LOG_MESSAGE_BYTES = 2048;
const LOG_MESSAGE_LINES = 80;
/** Enough for the message and the prefixes of its lines. */
const LOG_TAIL_BYTES = 16_384;
/** A time, a stream, then F for a full line or P for a part of one. */
const LOG_LINE = /^\S+ std(?:out|err) ([FP]) (.*)$/s;

/** A container's last words. The reads are small and synchronous, so no status is ever written without them. */
export function terminationMessageOf(run: RuntimeContainer, spec: Container, paths: NodePaths): string | undefined {
  const written = readTail(paths.terminationMessage(run.podUid, run.name, run.attempt), MESSAGE_BYTES);
  const hasFailed = run.exitCode !== 0 || run.reason === "OOMKilled";
  const usesLog = written === "" && hasFailed && spec.terminationMessagePolicy === "FallbackToLogsOnError";
  const own = usesLog && run.logPath ? lastLogLines(run.logPath) : written;
  return [run.message, own].filter(Boolean).join(": ") || undefined;
}

function lastLogLines(path: string): string {
  const lines = readTail(path, LOG_TAIL_BYTES).split("\n");
  const entries = lines.flatMap((line) => {
    const [, tag, text] = LOG_LINE.exec(line) ?? [];
    if (text === undefined) return [];
    return tag === "F" ? `${text}\n` : text;
  });
  return Buffer.from(entries.slice(-LOG_MESSAGE_LINES).join("")).subarray(-LOG_MESSAGE_BYTES).toString();
}

function readTail(path: string, limitBytes: number): string {
  let descriptor: number;
  try {
    descriptor = openSync(path, "r");
  } catch (error) {
    if (systemCodeOf(error) === "ENOENT") return "";
    throw error;
  }
  try {
    const { size } = fstatSync(descriptor);
    const buffer = Buffer.alloc(Math.min(size, limitBytes));
    return buffer.toString("utf8", 0, readSync(descriptor, buffer, 0, buffer.length, size - buffer.length));
  } finally {
    closeSync(descriptor);
  }
}
