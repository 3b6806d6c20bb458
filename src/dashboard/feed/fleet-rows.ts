import type { Cluster } from "../../api/fleet/cluster.ts";
import type { Binding } from "../../api/fleet/work.ts";
import { summarizeMember, summarizeWorkload } from "../../operations/fleet/status.ts";
import { detailed } from "../../operations/wording.ts";
import { findCondition } from "../../rules/conditions.ts";
import type { ClusterRow, PlacementRow } from "../protocol.ts";
import { commonOf, resourcesOf, workloadId } from "./rows.ts";

export function clusterRow(member: Cluster, cluster: string): ClusterRow {
  const { ready, cordoned, version = "", nodes, readyNodes } = summarizeMember(member);
  const { conditions, resourceSummary } = member.status ?? {};
  const condition = findCondition(conditions, "Ready");
  return {
    ...commonOf(member, cluster),
    type: "cluster",
    isReady: ready,
    isCordoned: cordoned,
    problem: ready ? undefined : detailed(condition?.reason, condition?.message),
    version,
    place: [member.spec.provider, member.spec.region].filter(Boolean).join(" "),
    nodes,
    readyNodes,
    capacity: resourcesOf(resourceSummary?.allocatable),
    requested: resourcesOf(resourceSummary?.allocated),
  };
}

export function placementRow(binding: Binding, cluster: string): PlacementRow {
  const { kind, namespace, name } = binding.spec.resource;
  const { desired, clusters, problem } = summarizeWorkload(binding);
  return {
    ...commonOf(binding, cluster),
    type: "placement",
    workload: workloadId(kind, namespace, name),
    desired,
    shares: Object.entries(clusters).map(([member, counts]) => ({ cluster: member, ...counts })),
    problem,
  };
}
