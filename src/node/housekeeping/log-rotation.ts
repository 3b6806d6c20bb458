import { readdir, rename, rm, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { systemCodeOf } from "../../environment/errors.ts";
import type { ExecutingRuntime } from "../runtimes/executing.ts";
import type { RuntimeContainer } from "../runtimes/runtime.ts";

/** Beside the file that is being written. */
const ROTATED_FILES_KEPT = 4;
const ROTATED_NAME = /^(\d+\.log)\.\d+$/;

/** Keeps the newest few rotated files of each run, and none of a run whose own log has been removed. */
async function pruneRotated(directory: string): Promise<void> {
  const names = await readdir(directory);
  const counts = new Map<string, number>();
  for (const name of names.toSorted().reverse()) {
    const live = ROTATED_NAME.exec(name)?.[1];
    if (live === undefined) continue;
    const count = (counts.get(live) ?? 0) + 1;
    counts.set(live, count);
    if (count > ROTATED_FILES_KEPT || !names.includes(live)) await rm(join(directory, name), { force: true });
  }
}

/** Gives a container a new log file if its present one has outgrown the limit. */
export async function rotateLog(
  { id, logPath, state }: RuntimeContainer,
  runtime: ExecutingRuntime,
  maxBytes: number,
  nowMs: number,
): Promise<void> {
  if (logPath === undefined) return;
  try {
    if (state === "running" && (await stat(logPath)).size >= maxBytes) {
      const rotated = `${logPath}.${nowMs}`;
      await rename(logPath, rotated);
      // If it has just exited, it gets no new file, and its last words belong where readers look for them.
      await runtime.reopenLog(id).catch(() => rename(rotated, logPath));
    }
    await pruneRotated(dirname(logPath));
  } catch (error) {
    if (systemCodeOf(error) !== "ENOENT") throw error;
  }
}
