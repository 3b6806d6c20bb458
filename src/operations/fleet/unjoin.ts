import { Clusters } from "../../api/fleet/cluster.ts";
import type { Client } from "../../client/client.ts";
import { UserError } from "../../environment/errors.ts";
import { Operation } from "../operation.ts";
import type { OperationOptions, WaitingOptions } from "../options.ts";
import { removeAccounts } from "./accounts.ts";
import { clusterIdOf, requireCluster } from "./members.ts";

export type UnjoinOptions = OperationOptions &
  Pick<WaitingOptions, "timeoutMs"> & {
    readonly name: string;
    /** With it, the hub's accounts in the member are removed too. */
    readonly member?: Client;
    readonly dryRun?: boolean;
  };

export type UnjoinResult = { readonly cluster: string; readonly accountsRemoved: boolean };

/** Removes a member, and waits until the hub has moved its workloads and let it go. */
export async function unjoinCluster(hub: Client, options: UnjoinOptions): Promise<UnjoinResult> {
  const { name, member, dryRun } = options;
  const { metadata, spec } = await requireCluster(hub, name);
  if (member && spec.id && spec.id !== (await clusterIdOf(member))) {
    throw new UserError(`The member's kubeconfig leads to another cluster than "${name}". Nothing was changed.`);
  }
  await hub.delete(Clusters, metadata, { preconditions: { uid: metadata.uid }, dryRun: dryRun ? ["All"] : undefined });
  if (dryRun) return { cluster: name, accountsRemoved: false };

  await Operation.run(hub, options, async (operation) => {
    const clusters = await operation.watch(Clusters, { fieldSelector: `metadata.name=${name}` });
    const holdup = {
      summary: `waiting for the hub to take its workloads off ${name}`,
      details: () => ["The hub carries on. `flotilla status` shows where the replicas are."],
    };
    await operation.until(
      () => (clusters.get(name)?.metadata.uid === metadata.uid ? holdup : undefined),
      options.timeoutMs,
    );
  });
  // Only now: the hub needed its account to remove its copies.
  if (member) await removeAccounts(member, name);
  return { cluster: name, accountsRemoved: member !== undefined };
}
