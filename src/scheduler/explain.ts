import type { KubeObject } from "../api/object.ts";
import type { ResourceType } from "../api/resource-type.ts";
import { Namespaces, Nodes, PersistentVolumeClaims, PersistentVolumes, type Pod, Pods } from "../api/types/core-v1.ts";
import { CSIDrivers, CSINodes, CSIStorageCapacities, StorageClasses } from "../api/types/storage-v1.ts";
import type { Misfit } from "../rules/fit.ts";
import { isPodActive, isPodFinished } from "../rules/pod-status.ts";
import { Assessment, noneAvailable, reasonsOf, summarize } from "./assessment.ts";
import { NO_NODES } from "./decide.ts";
import { namedNodesOf } from "./filters/node.ts";
import { catalogOf, lookupOfList } from "./state/catalog.ts";
import { ClusterState } from "./state/cluster-state.ts";
import type { NodeState } from "./state/node-state.ts";

export const SCHEDULER_NAME = "default-scheduler";

/** The kinds that an explanation reads, from all namespaces. All but the first two matter only to some pods. */
export const EXPLANATION_KINDS: readonly ResourceType<KubeObject>[] = [
  Nodes,
  Pods,
  Namespaces,
  PersistentVolumeClaims,
  PersistentVolumes,
  StorageClasses,
  CSINodes,
  CSIDrivers,
  CSIStorageCapacities,
];

export type Explanation = {
  /** One line in the scheduler's words, such as `0/3 nodes are available: 3 Insufficient cpu.` */
  readonly summary: string;
  /** What holds the pod back whatever the nodes are like, such as a gate or a missing claim. */
  readonly blocker?: string;
  /** By name. Every rule that a node fails is listed, so a node with no misfits would do. */
  readonly nodes: readonly { readonly name: string; readonly misfits: readonly Misfit[] }[];
};

export function isForThisScheduler({ spec }: Pod): boolean {
  return (spec.schedulerName ?? SCHEDULER_NAME) === SCHEDULER_NAME;
}

/** Says, node by node, why a pod does not fit in a cluster made of these objects. */
export function explainPlacement(pod: Pod, objects: readonly KubeObject[]): Explanation {
  const state = stateOf(objects);
  state.removePod(pod.metadata.uid);
  const assessment = new Assessment(pod, state);
  const blocker = reasonToSkip(pod) ?? assessment.blocker?.reason;
  const named = namedNodesOf(pod);
  // A pod that is meant for one node, as a DaemonSet's is, has no need to hear all that is wrong with the others.
  const misfitsOn = (node: NodeState): readonly Misfit[] =>
    assessment.allMisfitsOn(node).slice(0, named?.has(node.name) === false ? 1 : undefined);
  const nodes = state.layout.nodes
    .map((node) => ({ name: node.name, misfits: misfitsOn(node) }))
    .sort((a, b) => a.name.localeCompare(b.name));
  return { summary: summaryOf(assessment, blocker), blocker, nodes };
}

/** The scheduler's view of a cluster made of these objects. */
export function stateOf(objects: readonly KubeObject[]): ClusterState {
  const ofKind = <T extends KubeObject>(type: ResourceType<T>): T[] =>
    objects.filter((object): object is T => type.is(object));
  const state = new ClusterState(catalogOf((type) => lookupOfList(ofKind(type))));
  for (const node of ofKind(Nodes)) state.setNode(node);
  for (const pod of ofKind(Pods)) {
    const nominated = pod.status?.nominatedNodeName;
    if (pod.spec.nodeName && !isPodFinished(pod)) state.placePod(pod, pod.spec.nodeName);
    else if (nominated && isPodActive(pod)) state.nominees.set(pod, nominated);
  }
  return state;
}

function reasonToSkip(pod: Pod): string | undefined {
  const gates = pod.spec.schedulingGates?.map(({ name }) => name) ?? [];
  if (gates.length > 0) return `pod waits for its scheduling gates to be removed: ${gates.join(", ")}`;
  return isForThisScheduler(pod) ? undefined : `pod waits for the scheduler named ${pod.spec.schedulerName}`;
}

function summaryOf(assessment: Assessment, blocker: string | undefined): string {
  const { nodes } = assessment.state.layout;
  if (nodes.length === 0) return NO_NODES;
  if (blocker !== undefined) return noneAvailable(nodes.length, blocker);
  const rejections = nodes.flatMap((node) => assessment.rejectionBy(node) ?? []);
  const available = nodes.length - rejections.length;
  if (available > 0) return `${available}/${nodes.length} nodes are available.`;
  return summarize(nodes.length, rejections.flatMap(reasonsOf));
}
