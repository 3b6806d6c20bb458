import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { buffer } from "node:stream/consumers";
import { httpTransport } from "../client/http-transport.ts";
import { loadKubeconfig } from "../client/kubeconfig.ts";
import { ensureAccepted } from "../client/wire.ts";
import { systemClock } from "../environment/clock.ts";
import { messageOf, UserError } from "../environment/errors.ts";
import { writeAtomically } from "../environment/files.ts";
import { stderrLogger } from "../environment/log.ts";
import { parseStoreChoice, type StoreChoice, type StoreOptions } from "../store/choice.ts";
import { type DataDirectory, openDataDirectory, STORE_FILE } from "../store/data-directory.ts";
import { DirectoryLocked } from "../store/directory-lock.ts";
import { openStore, recordsFor } from "../store/open.ts";
import { restoreInto } from "../store/restore.ts";
import { contentOf, decodeSnapshot, encodeSnapshot, verifySnapshot } from "../store/snapshot-format.ts";
import { SNAPSHOT_PATH } from "./snapshot-route.ts";

export type SnapshotPlace = StoreOptions & { readonly dataDir: string };

async function fromServer(kubeconfig: string, context?: string): Promise<Buffer> {
  const { connection } = await loadKubeconfig({ kubeconfig, context });
  const lifetime = new AbortController();
  try {
    const transport = httpTransport(connection, { name: "flotilla", clock: systemClock, signal: lifetime.signal });
    const bytes = await buffer(
      (await ensureAccepted(await transport.raw({ method: "GET", path: SNAPSHOT_PATH }))).body,
    );
    verifySnapshot(bytes, `What ${connection.server} sent`);
    return bytes;
  } finally {
    lifetime.abort();
  }
}

async function fromStore(choice: StoreChoice, directory: Pick<DataDirectory, "path" | "isNew">): Promise<Buffer> {
  const records = await recordsFor(choice);
  const store = await openStore(choice, directory, records, { clock: systemClock, log: stderrLogger("warn") });
  try {
    return Buffer.concat([...encodeSnapshot(contentOf(store.cache), records)]);
  } finally {
    await store.close();
  }
}

/** A running server is asked for the snapshot; a stopped one's store is read directly. */
async function take(place: SnapshotPlace): Promise<Buffer> {
  const choice = parseStoreChoice(place);
  const path = resolve(place.dataDir);
  if (choice.type === "etcd") return fromStore({ ...choice, mustExist: true }, { path, isNew: false });
  const nothing = new UserError(
    `There is no cluster in ${path}. Pass its --data-dir, its --store or its --kubeconfig.`,
  );
  if (!existsSync(join(path, "locks")) && !existsSync(join(path, STORE_FILE))) throw nothing;
  let directory: DataDirectory;
  try {
    directory = await openDataDirectory(path);
  } catch (error) {
    if (error instanceof DirectoryLocked) return fromServer(join(path, "kubeconfig"));
    throw error;
  }
  try {
    if (choice.type === "memory" || !existsSync(join(path, STORE_FILE))) throw nothing;
    return await fromStore(choice, directory);
  } finally {
    await directory.release();
  }
}

/** Resolves with the size of the file, which appears whole or not at all. */
export async function saveSnapshot(
  file: string,
  from: SnapshotPlace & { readonly kubeconfig?: string; readonly context?: string },
): Promise<number> {
  const bytes = await (from.kubeconfig ? fromServer(from.kubeconfig, from.context) : take(from));
  await writeAtomically(file, bytes).catch((cause: unknown) => {
    throw new UserError(`Cannot write ${file}: ${messageOf(cause)}. Choose another place for it.`, { cause });
  });
  return bytes.length;
}

/** Resolves with the number of objects. The whole file is checked before the target is touched. */
export async function restoreSnapshot(file: string, to: SnapshotPlace): Promise<number> {
  const choice = parseStoreChoice(to);
  const records = await recordsFor(choice);
  const bytes = await readFile(file).catch((cause: unknown) => {
    throw new UserError(`Cannot read ${file}: ${messageOf(cause)}. Check the path.`, { cause });
  });
  const content = decodeSnapshot(bytes, file, records);
  if (choice.type === "etcd") {
    const { restoreIntoEtcd } = await import("../store/etcd/restore.ts");
    await restoreIntoEtcd(choice, records, content);
  } else if (choice.type === "embedded") {
    await restoreInto(resolve(to.dataDir), records, content);
  } else {
    throw new UserError("A memory store ends with its process. Restore into --store embedded or etcd://HOST:PORT.");
  }
  return content.objects.length;
}
