import { open, readFile, rename, rm } from "node:fs/promises";
import { dirname } from "node:path";
import { systemCodeOf } from "./errors.ts";

export async function readIfPresent(path: string): Promise<string | undefined> {
  try {
    return await readFile(path, "utf8");
  } catch (error) {
    if (systemCodeOf(error) === "ENOENT") return undefined;
    throw error;
  }
}

export async function syncDirectory(path: string): Promise<void> {
  const directory = await open(path, "r");
  await directory.sync().finally(() => directory.close());
}

/**
 * Writes a file that only its owner can read. Readers see the old content or the new, never a part.
 * With `durable`, that holds after a power cut too.
 */
export async function writeAtomically(
  path: string,
  content: string | Uint8Array,
  { durable = true } = {},
): Promise<void> {
  const unfinished = `${path}.unfinished`;
  const file = await open(unfinished, "w", 0o600);
  try {
    await file.writeFile(content);
    if (durable) await file.sync();
    await file.close();
    await rename(unfinished, path);
  } catch (error) {
    await file.close();
    // It may hold keys, or be what has filled the disk.
    await rm(unfinished, { force: true });
    throw error;
  }
  if (durable) await syncDirectory(dirname(path));
}
