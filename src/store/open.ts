import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Environment } from "../environment/environment.ts";
import { UserError } from "../environment/errors.ts";
import type { StoreChoice } from "./choice.ts";
import { type DataDirectory, STORE_FILE } from "./data-directory.ts";
import { readEncryptionKeys } from "./encryption.ts";
import { type Disk, LocalStore } from "./local-store.ts";
import { type RecordOptions, Records } from "./records.ts";
import type { Store } from "./store.ts";

type Directory = Pick<DataDirectory, "path" | "isNew">;

export async function recordsFor({ encryptionKeyFile }: StoreChoice, share?: RecordOptions["share"]): Promise<Records> {
  return new Records({ keys: encryptionKeyFile ? await readEncryptionKeys(encryptionKeyFile) : [], share });
}

export async function openDisk({ path, isNew }: Directory, records: Records): Promise<Disk> {
  const { LmdbDisk } = await import("./lmdb-disk.ts");
  return LmdbDisk.open(join(path, STORE_FILE), records, { isNew });
}

/** An empty cluster in place of a lost one would hide the loss, and its node would stop every pod that it found. */
function refuseLostFile({ path, isNew }: Directory): void {
  const file = join(path, STORE_FILE);
  // A directory that has only served the other stores has neither file.
  if (isNew || existsSync(file) || !existsSync(`${file}-lock`)) return;
  const remedy = `Put it back, restore a snapshot into this directory, or remove ${STORE_FILE}-lock to start empty`;
  throw new UserError(`Cannot open ${file}: it is missing. ${remedy}.`);
}

/** Reads a store into memory. Only the chosen store's library is loaded. */
export async function openStore(
  choice: StoreChoice,
  directory: Directory,
  records: Records,
  environment: Pick<Environment, "clock" | "log">,
): Promise<Store> {
  if (choice.type === "memory") return new LocalStore(environment);
  if (choice.type === "etcd") {
    const { EtcdStore } = await import("./etcd/etcd-store.ts");
    return EtcdStore.open(choice, records, environment);
  }
  refuseLostFile(directory);
  const disk = await openDisk(directory, records);
  try {
    return new LocalStore(environment, disk);
  } catch (error) {
    await disk.close();
    throw error;
  }
}
