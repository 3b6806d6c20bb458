import { randomUUID } from "node:crypto";
import { valueAt } from "../api/values.ts";
import { UserError } from "../environment/errors.ts";
import { StaleWrite, type Store } from "../store/store.ts";

export type Purpose = "cluster" | "hub";

const RECORD = { collection: "purposes.flotilla.dev", key: "cluster" };

const REFUSALS: Readonly<Record<Purpose, string>> = {
  cluster: "This store holds a fleet's hub. Run `flotilla hub` on it",
  hub: "This store holds a cluster, not a hub. Run `flotilla up` on it",
};

/**
 * A store serves a cluster or a hub for good. A cluster would run a hub's templates as workloads, and on one etcd the two
 * would take turns at the same Lease.
 */
export async function claimPurpose(store: Store, purpose: Purpose): Promise<void> {
  const kept = store.latest(RECORD.collection, RECORD.key);
  if (kept) {
    if (valueAt(kept.object, ["purpose"]) === purpose) return;
    throw new UserError(`${REFUSALS[purpose]}, or pass another --data-dir or another prefix in --store.`);
  }
  const metadata = { name: RECORD.key, uid: randomUUID() };
  const object = { apiVersion: "flotilla.dev/v1", kind: "Purpose", metadata, purpose };
  try {
    await store.commit([{ ...RECORD, expected: undefined, object }]);
  } catch (error) {
    if (!(error instanceof StaleWrite)) throw error;
    await store.refresh();
    await claimPurpose(store, purpose);
  }
}
