import { isConflict, isNotFound } from "../../api/errors.ts";
import { withMetadata } from "../../api/object.ts";
import { formatMicroTime } from "../../api/time.ts";
import { type Lease, Leases } from "../../api/types/coordination-v1.ts";
import type { Node } from "../../api/types/core-v1.ts";
import type { Client } from "../../client/client.ts";

const NAMESPACE = "kube-node-lease";
const LEASE_SECONDS = 40;

export const RENEW_INTERVAL_MS = (LEASE_SECONDS * 1000) / 4;

/** The node's heartbeat: one small write, where its status would be a large one. */
export class NodeLease {
  readonly #client: Client;
  #last: Lease | undefined;

  constructor(client: Client) {
    this.#client = client;
  }

  async renew(node: Node, nowMs: number): Promise<void> {
    const { name, uid } = node.metadata;
    const known = this.#last ?? (await this.#client.find(Leases, { namespace: NAMESPACE, name }));
    const spec = { holderIdentity: name, leaseDurationSeconds: LEASE_SECONDS, renewTime: formatMicroTime(nowMs) };
    const ownerReferences = [{ apiVersion: "v1", kind: "Node", name, uid }];
    const metadata = { namespace: NAMESPACE, name, ownerReferences };
    try {
      this.#last = known
        ? await this.#client.update(Leases, { ...withMetadata(known, metadata), spec })
        : await this.#client.create(Leases, { metadata, spec });
    } catch (error) {
      if (isConflict(error) || isNotFound(error)) this.#last = undefined;
      throw error;
    }
  }
}
