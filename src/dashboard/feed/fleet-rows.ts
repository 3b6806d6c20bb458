import type { Cluster } from "../../api/fleet/cluster.ts";
import {
  type ClusterProgress,
  isHalted,
  isUnderWay,
  type RolloutStatus,
  type StagedRollout,
} from "../../api/fleet/rollout.ts";
import type { Binding } from "../../api/fleet/work.ts";
import { summarizeMember, summarizeWorkload } from "../../operations/fleet/status.ts";
import { detailed } from "../../operations/wording.ts";
import { findCondition } from "../../rules/conditions.ts";
import type { ClusterRow, PlacementRow, StagedRow, StageState } from "../protocol.ts";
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
    desired: binding.spec.replicas === undefined ? undefined : desired,
    shares: Object.entries(clusters).map(([member, counts]) => ({ cluster: member, ...counts })),
    problem,
  };
}

function stageState(name: string, members: readonly ClusterProgress[], status: RolloutStatus): StageState {
  const { phase, stage, revision } = status;
  if (phase === "RollingBack" || phase === "RolledBack") return "undone";
  if (members.some(({ state }) => state === "Failed") || (phase === "Paused" && name === stage)) return "failed";
  if (phase === "AwaitingApproval" && name === stage) return "approval";
  if (members.every((member) => member.state === "Healthy" && member.revision === revision)) return "done";
  return members.every(({ state }) => state === "Waiting") ? "waiting" : "active";
}

export function stagedRow(rollout: StagedRollout, cluster: string): StagedRow | undefined {
  const { spec, status } = rollout;
  if (status === undefined) return undefined;
  const { phase, stage = "", failure, revision, halt, clusters = [] } = status;
  const stages = [...new Set(clusters.map((member) => member.stage))].map((name) => {
    const members = clusters.filter((member) => member.stage === name);
    return { name, clusters: members.map((member) => member.name), state: stageState(name, members, status) };
  });
  const heldBack = isUnderWay(phase) ? clusters.filter((member) => member.revision !== revision) : [];
  return {
    ...commonOf(rollout, cluster),
    type: "staged",
    workload: workloadId(spec.resource.kind, spec.resource.namespace, spec.resource.name),
    stage,
    failure,
    revision,
    halt,
    isUnderWay: isUnderWay(phase),
    canBeApproved: isHalted(phase),
    stages,
    heldBack: heldBack.map(({ name }) => name),
  };
}
