import type { EtcdChoice } from "../choice.ts";
import { FORMAT_VERSION } from "../data-directory.ts";
import { type Records, recordName } from "../records.ts";
import { RESTORE_LEAP, type SnapshotContent } from "../snapshot-format.ts";
import { etcdError, layoutOf, readMarker, writeMarker } from "./layout.ts";
import { EtcdMembers } from "./members.ts";
import { Txn, type TxnRequest, under } from "./protocol.ts";

type Put = { readonly put: { readonly key: string; readonly value: Buffer } };

/** By default etcd takes 128 operations and 1.5 MiB in one transaction. */
const OPERATIONS_PER_TRANSACTION = 100;
const BYTES_PER_TRANSACTION = 1024 * 1024;

function* inTransactions(puts: Iterable<Put>): Iterable<Put[]> {
  let batch: Put[] = [];
  let bytes = 0;
  for (const operation of puts) {
    const { length } = operation.put.value;
    if (batch.length === OPERATIONS_PER_TRANSACTION || (batch.length > 0 && bytes + length > BYTES_PER_TRANSACTION)) {
      yield batch;
      batch = [];
      bytes = 0;
    }
    batch.push(operation);
    bytes += length;
  }
  yield batch;
}

/** It takes many transactions, so the marker says "restoring" until the last: no server opens half a cluster. */
export async function restoreIntoEtcd(
  choice: EtcdChoice,
  records: Records,
  { objects, revision }: SnapshotContent,
): Promise<void> {
  const layout = layoutOf(choice);
  const members = await EtcdMembers.connect(choice);
  const overtaken = (): Error => etcdError(choice, "something else is writing to it. Stop that, and restore again");
  try {
    const before = await readMarker(members, choice);
    if (before && !before.isRestoring)
      throw etcdError(choice, "it already holds a cluster. Add a new prefix to --store");
    const marker = { format: FORMAT_VERSION, revisionOffset: revision + RESTORE_LEAP };
    const claim = await writeMarker(members, layout, { ...marker, isRestoring: true }, before?.modRevision ?? 0);
    if (claim === undefined) throw overtaken();
    const write = async (success: TxnRequest["success"]): Promise<void> => {
      const { succeeded } = await members.write(Txn, {
        compare: [{ target: "mod", key: layout.marker, modRevision: claim }],
        success,
      });
      if (!succeeded) throw overtaken();
    };

    await write([{ delete: under(layout.objects) }]);
    const puts = objects.map(({ collection, entry }) => {
      const name = recordName(collection, entry.key);
      return { put: { key: layout.objects + name, value: Buffer.concat(records.encode(name, entry)) } };
    });
    for (const batch of inTransactions(puts)) await write(batch);
    if ((await writeMarker(members, layout, marker, claim)) === undefined) throw overtaken();
  } finally {
    members.close();
  }
}
