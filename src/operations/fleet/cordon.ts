import { type Cluster, Clusters } from "../../api/fleet/cluster.ts";
import { CORDON_TAINT, DRAIN_TAINT } from "../../api/fleet/names.ts";
import type { Taint } from "../../api/types/core-v1.ts";
import type { Client } from "../../client/client.ts";
import { requireCluster } from "./members.ts";

export type CordonOptions = { readonly name: string; readonly cordoned: boolean; readonly dryRun?: boolean };
export type CordonResult = { readonly cluster: string; readonly cordoned: boolean; readonly changed: boolean };

export const CORDON: Taint = { key: CORDON_TAINT, effect: "NoSchedule" };

function isCordon({ key, effect }: Taint): boolean {
  return key === CORDON.key && effect === CORDON.effect;
}

export function isCordoned({ spec }: Cluster): boolean {
  return spec.taints?.some(isCordon) ?? false;
}

/**
 * Sets or clears the cordon, and a drain with it. The write names the version that it read, so it
 * cannot undo another's taint.
 */
export async function setCordon(hub: Client, { name, cordoned, dryRun }: CordonOptions): Promise<CordonResult> {
  await requireCluster(hub, name);
  let changed = false;
  const edit = (cluster: Cluster): Cluster => {
    changed = isCordoned(cluster) !== cordoned;
    if (!changed) return cluster;
    const others = (cluster.spec.taints ?? []).filter((taint) => !isCordon(taint) && taint.key !== DRAIN_TAINT);
    return { ...cluster, spec: { ...cluster.spec, taints: cordoned ? [...others, CORDON] : others } };
  };
  await hub.modify(Clusters, { name }, edit, { dryRun });
  return { cluster: name, cordoned, changed };
}
