import { chmod } from "node:fs/promises";
import { join } from "node:path";
import type { Environment } from "../environment/environment.ts";
import { UserError } from "../environment/errors.ts";
import { syncDirectory } from "../environment/files.ts";
import { LocalStore } from "./local-store.ts";
import type { Store } from "./store.ts";

export type StoreChoice = { readonly type: "memory" } | { readonly type: "embedded" };

export function parseStoreChoice(text: string): StoreChoice {
  if (text === "memory" || text === "embedded") return { type: text };
  throw new UserError(`There is no store called "${text}". Pass --store embedded or --store memory.`);
}

export async function openStore(choice: StoreChoice, dataDir: string, environment: Environment): Promise<Store> {
  if (choice.type === "memory") return new LocalStore(environment);
  const { LmdbDisk } = await import("./lmdb-disk.ts");
  const path = join(dataDir, "store.mdb");
  const disk = new LmdbDisk(path);
  await Promise.all([chmod(path, 0o600), syncDirectory(dataDir)]);
  return new LocalStore(environment, disk);
}
