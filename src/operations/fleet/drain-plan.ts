/** What draining a member would do to each thing that the hub has placed there. */
import { formatDuration } from "../../api/duration.ts";
import type { Cluster } from "../../api/fleet/cluster.ts";
import type { Binding } from "../../api/fleet/work.ts";
import { keyOf, keyOfRef } from "../../api/object.ts";
import { DRAIN, exemptionOf } from "../../fleet/draining.ts";
import { isReady } from "../../fleet/members/condition.ts";
import { roomIn } from "../../fleet/placement/candidates.ts";
import { demandOf } from "../../fleet/placement/demand.ts";
import { inputFor, type PlaceRequest } from "../../fleet/placement/place.ts";
import { placeInAnyGroup } from "../../fleet/scheduling/assign.ts";
import { taintDeadlineMs } from "../../fleet/scheduling/evictions.ts";
import { type Counts, countsOf, holdingsOf, isDirect } from "../../fleet/scheduling/holdings.ts";
import { affinityInUse } from "../../fleet/scheduling/record.ts";
import { formatAmounts, isJob, runsPods } from "../../fleet/templates/workloads.ts";
import { type Amounts, addAmounts, amountsOf } from "../../rules/pod-resources.ts";
import { titleOf } from "../target.ts";
import { counted, someOf } from "../wording.ts";

export type DrainStep = {
  /** Such as `deployment/web in shop`. */
  readonly workload: string;
  /** `remove` makes no new copy, and `blocked` has nowhere to go. */
  readonly action: "move" | "interrupt" | "remove" | "stay" | "blocked";
  readonly reason: string;
  /** The replicas that each cluster gains. A new copy of a kind without replicas counts as 0. */
  readonly to: Readonly<Record<string, number>>;
  /** Whether a volume claim is deleted with it. */
  readonly losesData?: boolean;
};

type Verdict = Pick<DrainStep, "action" | "reason"> & { readonly gains?: Counts };

export function workloadTitle({ spec: { resource } }: Binding): string {
  const title = titleOf({ kind: resource.kind, metadata: resource });
  return resource.namespace ? `${title} in ${resource.namespace}` : title;
}

/** Those whose copy a drain takes out of the cluster, in the order given. A dependency goes with its last user. */
export function departing(bindings: readonly Binding[], cluster: string): Binding[] {
  const holders = bindings.filter((binding) => holdingsOf(binding).has(cluster));
  const isLeaving = (binding: Binding): boolean =>
    binding.spec.placement !== undefined && exemptionOf(binding, cluster) === undefined;
  const stayers = new Set(holders.filter((binding) => !isLeaving(binding)).map(keyOf));
  return holders.filter((binding) => {
    const isNeeded = binding.spec.requiredBy?.some((user) => stayers.has(keyOfRef(user)));
    return !isNeeded && (isLeaving(binding) || binding.spec.placement === undefined);
  });
}

function requestFor(binding: Binding, drained: string, clusters: readonly Cluster[]): PlaceRequest {
  const holders = binding.spec.clusters ?? [];
  return {
    ...demandOf(binding),
    clusters,
    previous: holders.filter(({ name }) => name !== drained),
    evicting: [drained],
    fresh: false,
    affinityName: affinityInUse(binding),
  };
}

/** Placement ignores room under static weights and for whole copies, but the old copy would wait for ever. */
function obstacleTo(gains: Counts, request: PlaceRequest, { spec }: Binding): string | undefined {
  const { dispatching, dispatchingOnClusters } = spec.suspension ?? {};
  for (const cluster of inputFor(request).clusters) {
    const gain = gains.get(cluster.name);
    if (gain === undefined) continue;
    if (dispatching || dispatchingOnClusters?.clusterNames?.includes(cluster.name)) {
      return `it would go to ${cluster.name}, but its policy suspends dispatching there`;
    }
    const room = roomIn(cluster, amountsOf(request.resourceRequest));
    if (room < gain) return `${counted(gain, "replica")} would go to ${cluster.name}, which has room for ${room}`;
  }
  return undefined;
}

/** Each reason once, as in `ap, us: it is cordoned; sa: it has no room for a replica`. */
function whyNoOther(excluded: Readonly<Record<string, string>>, drained: string): string {
  const others = Object.entries(excluded).filter(([name]) => name !== drained);
  const namesWith = (reason: string): string[] => others.filter(([, why]) => why === reason).map(([name]) => name);
  const reasons = [...new Set(others.map(([, why]) => why))];
  return reasons.map((why) => `${someOf(namesWith(why))}: ${why}`).join("; ") || "the fleet has no other cluster";
}

function verdictOn(binding: Binding, drained: string, clusters: readonly Cluster[]): Verdict {
  const { resource, failover } = binding.spec;
  const request = requestFor(binding, drained, clusters);
  const placed = placeInAnyGroup(request);
  if (!placed.scheduled) {
    const reason = placed.reason === "NoClusterFit" ? whyNoOther(placed.excluded, drained) : placed.message;
    return { action: "blocked", reason };
  }
  const before = countsOf(request.previous);
  const gaining = [...countsOf(placed.clusters)].filter(([name, count]) => count > (before.get(name) ?? -1));
  const gains = new Map(gaining.map(([name, count]) => [name, count - (before.get(name) ?? 0)]));
  const obstacle = obstacleTo(gains, request, binding);
  if (obstacle) return { action: "blocked", reason: obstacle };

  const names = placed.clusters.map(({ name }) => name);
  const reachable = names.filter((name) => isReady(clusters.find(({ metadata }) => metadata.name === name)));
  if (reachable.length === 0) return { action: "blocked", reason: `${names.join(", ")} cannot be reached` };
  if (gains.size === 0) return { action: "remove", reason: `it is in ${reachable.join(", ")} already` };

  const shares = [...gains].map(([name, gain]) => `${gain > 0 ? counted(gain, "replica") : "a copy"} to ${name}`);
  const where = shares.join(", ");
  if (isDirect(failover?.cluster?.purgeMode) && runsPods(resource)) {
    return { action: "interrupt", reason: `its policy has purgeMode Directly; ${where}`, gains };
  }
  if (isJob(resource)) return { action: "interrupt", reason: `its unfinished work starts again; ${where}`, gains };
  return { action: "move", reason: where, gains };
}

/** A policy may tolerate the taint for a time. */
function delayOf({ spec }: Binding, cluster: Cluster): string {
  const tainted = { ...cluster, spec: { ...cluster.spec, taints: [DRAIN] } };
  const delayMs = taintDeadlineMs(tainted, spec.placement?.clusterTolerations);
  return delayMs > 0 ? `, after its toleration of ${formatDuration(delayMs)}` : "";
}

function withLoad(cluster: Cluster, replicas: number, { spec }: Binding): Cluster {
  const summary = cluster.status?.resourceSummary;
  if (replicas === 0 || summary === undefined) return cluster;
  const each: Amounts = new Map([...amountsOf(spec.replicaRequirements?.resourceRequest), ["pods", 1]]);
  const load = new Map([...each].map(([name, amount]) => [name, amount * replicas]));
  const allocating = formatAmounts(addAmounts(amountsOf(summary.allocating), load));
  return { ...cluster, status: { ...cluster.status, resourceSummary: { ...summary, allocating } } };
}

/** Each workload is placed in the room that those before it have left. */
export function planClusterDrain(
  drained: Cluster,
  fleet: readonly Cluster[],
  bindings: readonly Binding[],
): DrainStep[] {
  const { name } = drained.metadata;
  const leaving = new Set(departing(bindings, name));
  let clusters = fleet;
  const steps: DrainStep[] = [];
  for (const binding of bindings.filter((each) => holdingsOf(each).has(name))) {
    const { placement, resource } = binding.spec;
    const workload = workloadTitle(binding);
    const losesData = resource.kind === "PersistentVolumeClaim" || undefined;
    if (!leaving.has(binding)) {
      const reason = (placement && exemptionOf(binding, name)) ?? "a workload that stays needs it";
      steps.push({ workload, action: "stay", reason, to: {} });
    } else if (placement === undefined) {
      steps.push({ workload, action: "move", reason: "it follows the workloads that need it", to: {}, losesData });
    } else {
      const { action, reason, gains = new Map<string, number>() } = verdictOn(binding, name, clusters);
      const delay = action === "blocked" ? "" : delayOf(binding, drained);
      steps.push({ workload, action, reason: reason + delay, to: Object.fromEntries(gains), losesData });
      clusters = clusters.map((cluster) => withLoad(cluster, gains.get(cluster.metadata.name) ?? 0, binding));
    }
  }
  return steps;
}
