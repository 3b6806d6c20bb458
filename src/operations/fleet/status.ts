import { type Cluster, Clusters } from "../../api/fleet/cluster.ts";
import { type Binding, ResourceBindings } from "../../api/fleet/work.ts";
import type { Client } from "../../client/client.ts";
import { findCondition, isConditionTrue } from "../../rules/conditions.ts";
import { sum } from "../../rules/rollout.ts";
import { titleOf } from "../target.ts";
import { detailed, table } from "../wording.ts";
import { awaitedScheduler, copiesOf } from "./copies.ts";
import { isCordoned } from "./cordon.ts";
import { requireHub } from "./members.ts";

type Counts = { readonly desired: number; readonly ready: number };

export type MemberSummary = {
  readonly name: string;
  readonly ready: boolean;
  readonly cordoned: boolean;
  readonly version: string | undefined;
  readonly nodes: number;
  readonly readyNodes: number;
};

export type WorkloadSummary = Counts & {
  readonly namespace: string | undefined;
  /** Such as `deployment/web`. */
  readonly workload: string;
  readonly clusters: Readonly<Record<string, Counts>>;
  /** Why it is not scheduled, or not applied somewhere. */
  readonly problem: string | undefined;
};

export type FleetStatus = {
  readonly clusters: readonly MemberSummary[];
  readonly workloads: readonly WorkloadSummary[];
};

export function summarizeMember(cluster: Cluster): MemberSummary {
  const { conditions, kubernetesVersion: version, nodeSummary } = cluster.status ?? {};
  return {
    name: cluster.metadata.name,
    ready: isConditionTrue(conditions, "Ready"),
    cordoned: isCordoned(cluster),
    version,
    nodes: nodeSummary?.totalNum ?? 0,
    readyNodes: nodeSummary?.readyNum ?? 0,
  };
}

function problemOf(binding: Binding): string | undefined {
  const { status } = binding;
  const scheduled = findCondition(status?.conditions, "Scheduled");
  if (scheduled?.status === "False") return detailed(scheduled.reason, scheduled.message);
  const failed = status?.aggregatedStatus?.find(({ applied, appliedMessage }) => !applied && appliedMessage);
  return failed ? detailed(failed.clusterName, failed.appliedMessage) : awaitedScheduler(binding);
}

export function summarizeWorkload(binding: Binding): WorkloadSummary {
  const { resource, replicas = 0 } = binding.spec;
  const copies = copiesOf(binding);
  return {
    namespace: resource.namespace,
    workload: titleOf({ kind: resource.kind, metadata: resource }),
    // A duplicated workload wants its count in each cluster, and an unscheduled one has yet to be given any.
    desired: Math.max(replicas, sum(copies.map(({ assigned }) => assigned))),
    ready: sum(copies.map(({ ready }) => ready)),
    clusters: Object.fromEntries(copies.map(({ cluster, assigned, ready }) => [cluster, { desired: assigned, ready }])),
    problem: problemOf(binding),
  };
}

/** The members, and every propagated object that has replicas. Without a namespace it covers all of them. */
export async function fleetStatus(
  hub: Client,
  { namespace }: { readonly namespace?: string } = {},
): Promise<FleetStatus> {
  await requireHub(hub);
  const [clusters, bindings] = await Promise.all([hub.list(Clusters), hub.list(ResourceBindings, { namespace })]);
  const workloads = bindings.items.filter(({ spec }) => spec.replicas !== undefined);
  return { clusters: clusters.items.map(summarizeMember), workloads: workloads.map(summarizeWorkload) };
}

function fraction({ ready, desired }: Counts): string {
  return `${ready}/${desired}`;
}

export function formatStatus({ clusters, workloads }: FleetStatus): string {
  const memberRows = clusters.map(({ name, ready, cordoned, version = "", nodes, readyNodes }) => [
    name,
    `${ready ? "Ready" : "NotReady"}${cordoned ? ",Cordoned" : ""}`,
    `${readyNodes}/${nodes}`,
    version,
  ]);
  const workloadRows = workloads.map((summary) => {
    const shares = Object.entries(summary.clusters).map(([name, counts]) => `${name} ${fraction(counts)}`);
    return [summary.namespace ?? "", summary.workload, fraction(summary), shares.join(", ") || "<none>"];
  });
  const problems = workloads.flatMap(({ namespace, workload, problem }) =>
    problem ? [`${workload} in ${namespace}: ${problem}`] : [],
  );
  const sections = [
    clusters.length > 0 ? table(["CLUSTER", "STATUS", "NODES", "VERSION"], memberRows) : "No cluster has joined.",
    workloads.length > 0 ? table(["NAMESPACE", "WORKLOAD", "READY", "CLUSTERS"], workloadRows) : "No workloads.",
    problems.join("\n"),
  ];
  return sections.filter(Boolean).join("\n\n");
}
