import { mkdir, open, readFile, rename, rm, stat } from "node:fs/promises";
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

/** `mkdir -p` for a path that a user chose. Node's own retries for ever where ENOENT is the refusal, as under /proc. */
export async function makeDirectories(path: string, mode: number): Promise<void> {
  const parent = dirname(path);
  const hasParent = await stat(parent).then(
    () => true,
    (error: unknown) => systemCodeOf(error) !== "ENOENT",
  );
  if (!hasParent && parent !== path) await makeDirectories(parent, mode);
  try {
    await mkdir(path, { mode });
  } catch (error) {
    const isThere = systemCodeOf(error) === "EEXIST" && (await stat(path)).isDirectory();
    if (!isThere) throw error;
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
