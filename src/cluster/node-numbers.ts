import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { isList, valueAt } from "../api/values.ts";
import { readIfPresent, writeAtomically } from "../environment/files.ts";
import { StaleWrite, type Store } from "../store/store.ts";

/** The nodes with the indexes from `first` up to, but not including, `end` belong to one server. */
type Block = { readonly server: string; readonly first: number; readonly end: number };

const RECORD = { collection: "nodenumbers.flotilla.dev", key: "cluster" };

async function serverIdIn(dataDir: string): Promise<string> {
  const path = join(dataDir, "server-id");
  const kept = await readIfPresent(path);
  if (kept !== undefined) return kept.trim();
  const id = randomUUID();
  await writeAtomically(path, `${id}\n`);
  return id;
}

function blocksIn(record: unknown): Block[] {
  const blocks = valueAt(record, ["blocks"]);
  return (isList(blocks) ? blocks : []).map((block) => ({
    server: String(valueAt(block, ["server"])),
    first: Number(valueAt(block, ["first"])),
    end: Number(valueAt(block, ["end"])),
  }));
}

/**
 * Servers that share a store must not both run a `node-1`, nor give two nodes one pod range. Each data directory keeps
 * a block of numbers for good. Resolves with the index of this one's first node.
 */
export async function claimNodeNumbers(store: Store, dataDir: string, count: number): Promise<number> {
  if (count === 0) return 0;
  const server = await serverIdIn(dataDir);
  const expected = store.latest(RECORD.collection, RECORD.key);
  const before = blocksIn(expected?.object);
  const own = before.find((block) => block.server === server);
  if (own && own.first + count <= own.end) return own.first;

  // The last block can grow where it is. Any other has to move to the end.
  const last = before.at(-1);
  const first = own && own === last ? own.first : (last?.end ?? 0);
  const blocks = [...before.filter((block) => block !== own), { server, first, end: first + count }];
  const metadata = { name: RECORD.key, uid: expected?.object.metadata.uid ?? randomUUID() };
  const object = { apiVersion: "flotilla.dev/v1", kind: "NodeNumbers", metadata, blocks };
  try {
    await store.commit([{ ...RECORD, expected, object }]);
    return first;
  } catch (error) {
    if (!(error instanceof StaleWrite)) throw error;
    await store.refresh();
    return claimNodeNumbers(store, dataDir, count);
  }
}
