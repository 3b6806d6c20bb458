/** Which resources the page follows, in each sort of cluster. */
import { Clusters } from "../../api/fleet/cluster.ts";
import { StagedRollouts } from "../../api/fleet/rollout.ts";
import { ResourceBindings } from "../../api/fleet/work.ts";
import type { KubeObject } from "../../api/object.ts";
import type { ResourceType } from "../../api/resource-type.ts";
import { ControllerRevisions, DaemonSets, Deployments, ReplicaSets, StatefulSets } from "../../api/types/apps-v1.ts";
import { Jobs } from "../../api/types/batch-v1.ts";
import { Events, Nodes, Pods, ReplicationControllers } from "../../api/types/core-v1.ts";
import { DeploymentConfigs } from "../../api/types/openshift-apps-v1.ts";
import type { Row } from "../protocol.ts";
import { clusterRow, placementRow, stagedRow } from "./fleet-rows.ts";
import { eventRow, nodeRow, podRow } from "./rows.ts";
import type { Projection } from "./source.ts";
import { revisionRow, workloadRow } from "./workload-rows.ts";

type AnyProjection = Projection<KubeObject>;

const EVENTS_KEPT = 500;

function project<T extends KubeObject>(
  type: ResourceType<T>,
  rowOf: (object: T, cluster: string) => Row | readonly Row[] | undefined,
): AnyProjection {
  return { type, rowsOf: (object, cluster) => (type.is(object) ? [rowOf(object, cluster) ?? []].flat() : []) };
}

const events: AnyProjection = {
  ...project(Events, eventRow),
  keep: { count: EVENTS_KEPT, rank: (row) => (row.type === "event" ? row.atMs : 0) },
};

const workloads = [
  project(Deployments, workloadRow),
  project(StatefulSets, workloadRow),
  project(DaemonSets, workloadRow),
  project(ReplicationControllers, workloadRow),
  project(DeploymentConfigs, workloadRow),
  project(Jobs, workloadRow),
];

const running = [project(Nodes, nodeRow), project(Pods, podRow), project(ControllerRevisions, revisionRow), events];

export const CLUSTER_PROJECTIONS: readonly AnyProjection[] = [
  ...workloads,
  ...running,
  project(ReplicaSets, (set, cluster) => revisionRow(set, cluster) ?? workloadRow(set, cluster)),
];

export const HUB_PROJECTIONS: readonly AnyProjection[] = [
  ...workloads,
  project(ReplicaSets, workloadRow),
  project(Clusters, clusterRow),
  project(ResourceBindings, placementRow),
  project(StagedRollouts, stagedRow),
  events,
];

export const MEMBER_PROJECTIONS: readonly AnyProjection[] = [...running, project(ReplicaSets, revisionRow)];
