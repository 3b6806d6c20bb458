import { UserError } from "../environment/errors.ts";
import { dataDirectoryError, openDataDirectory } from "./data-directory.ts";
import { FIRST_REVISION } from "./local-store.ts";
import { openDisk } from "./open.ts";
import type { Records } from "./records.ts";
import { RESTORE_LEAP, type SnapshotContent } from "./snapshot-format.ts";

/** Fills an empty embedded store, in one transaction. One that holds anything is refused and left as it is. */
export async function restoreInto(
  dataDir: string,
  records: Records,
  { objects, revision }: SnapshotContent,
): Promise<void> {
  const directory = await openDataDirectory(dataDir);
  try {
    const disk = await openDisk(directory, records);
    try {
      if (disk.revision !== FIRST_REVISION) {
        throw new UserError(`Cannot restore into ${dataDir}: it already holds a cluster. Pass a new --data-dir.`);
      }
      await disk.write(
        objects.map((stored) => ({ ...stored, isRemoval: false })),
        revision + RESTORE_LEAP,
      );
    } finally {
      await disk.close();
    }
    await directory.stamp();
  } catch (error) {
    throw dataDirectoryError(dataDir, error);
  } finally {
    await directory.release();
  }
}
