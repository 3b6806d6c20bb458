import type { Cluster } from "../../api/fleet/cluster.ts";
import type { Binding, Work } from "../../api/fleet/work.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import { numberAt } from "../fields.ts";
import { isReady } from "../members/condition.ts";
import { isReplicated } from "../templates/workloads.ts";
import { assignedReplicasOf, isAppliedAsItStands } from "../works/work.ts";
import type { Readiness } from "./handover.ts";

export type ObservedPlacement = {
  readonly binding: Binding;
  readonly clusters: ReadonlyMap<string, Cluster>;
  /** The binding's Works that are not being deleted, by member. */
  readonly works: ReadonlyMap<string, Work>;
  /** When the hub started or last woke from a stall. It saw nothing before, so no wait counts from earlier. */
  readonly watchingSinceMs: number;
  /** Undefined turns the default failover off. */
  readonly failoverAfterMs: number | undefined;
  /** The pods of the binding's namespace that a member's scheduler has found no node for. */
  unschedulablePods(cluster: string): readonly Pod[];
};

export function copyStatusOf(work: Work | undefined): unknown {
  return work?.status?.manifestStatuses?.[0]?.status;
}

export function readinessOf({ binding, clusters, works }: ObservedPlacement): Readiness {
  const reachable = (name: string): Work | undefined => (isReady(clusters.get(name)) ? works.get(name) : undefined);
  const current = (name: string): Work | undefined => {
    const work = reachable(name);
    return work && isAppliedAsItStands(work) ? work : undefined;
  };
  const targetOf = (name: string): number => binding.spec.clusters?.find((each) => each.name === name)?.replicas ?? 0;
  return {
    serving: (name) => numberAt(copyStatusOf(reachable(name)), "readyReplicas"),
    replacing(name) {
      const status = copyStatusOf(current(name));
      if (numberAt(status, "observedGeneration") < numberAt(status, "generation")) return 0;
      // The status does not say which pods are available, so every outdated one is assumed to be among them.
      const replicas = numberAt(status, "replicas");
      const updated = binding.spec.resource.kind === "ReplicaSet" ? replicas : numberAt(status, "updatedReplicas");
      return Math.max(numberAt(status, "availableReplicas") - (replicas - updated), 0);
    },
    isHealthy(name) {
      const work = current(name);
      // The Work may still hold the count from before the move, and be healthy at that.
      const hasItsShare = !isReplicated(binding.spec.resource) || assignedReplicasOf(work) >= targetOf(name);
      return hasItsShare && work?.status?.manifestStatuses?.[0]?.health === "Healthy";
    },
  };
}
