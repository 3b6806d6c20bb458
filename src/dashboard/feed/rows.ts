/** Cuts nodes, pods and events down to what the page shows. A pod's row is about a tenth of the pod. */
import { controllerOf, isBeingDeleted, type KubeObject } from "../../api/object.ts";
import { parseTimeMs } from "../../api/time.ts";
import type { Event, Node, Pod } from "../../api/types/core-v1.ts";
import { CONFIG_POD_LABEL } from "../../api/types/openshift-apps-v1.ts";
import { own } from "../../api/values.ts";
import { findCondition, isConditionTrue } from "../../rules/conditions.ts";
import { amountsOf, podRequests, type ResourceList } from "../../rules/pod-resources.ts";
import { isPodFinished, isPodReady } from "../../rules/pod-status.ts";
import { podStatusWord, readyContainers, restartsOf } from "../../rules/pod-summary.ts";
import { HASH_LABEL, REVISION_LABEL } from "../../rules/revisions.ts";
import { idOf } from "../ids.ts";
import type { EventRow, NodeRow, PodRow, PodState, Ref, Resources } from "../protocol.ts";

const LONGEST_MESSAGE = 1000;
/** What `kubectl get pods` says of a pod that is on its way up. Any other word for an unready pod is trouble. */
const STARTING = /^(Pending|ContainerCreating|PodInitializing|SchedulingGated|Running|Init:\d+\/\d+)$/;

export function commonOf({ kind, metadata }: KubeObject, cluster: string): Ref & { id: string; createdMs: number } {
  const ref = { cluster, kind, namespace: metadata.namespace ?? "", name: metadata.name };
  return { ...ref, id: idOf(ref), createdMs: parseTimeMs(metadata.creationTimestamp) ?? 0 };
}

/** Workloads are always those of the cluster that the dashboard talks to: a member's copy stands for its template. */
export function workloadId(kind: string, namespace: string | undefined, name: string): string {
  return idOf({ cluster: "", kind, namespace: namespace ?? "", name });
}

export function resourcesOf(list: ResourceList | undefined): Resources {
  const amounts = amountsOf(list);
  return { millicores: amounts.get("cpu") ?? 0, bytes: amounts.get("memory") ?? 0, pods: amounts.get("pods") ?? 0 };
}

export function nodeRow(node: Node, cluster: string): NodeRow {
  const { conditions, nodeInfo, addresses, allocatable } = node.status ?? {};
  return {
    ...commonOf(node, cluster),
    type: "node",
    isReady: isConditionTrue(conditions, "Ready"),
    isCordoned: node.spec?.unschedulable ?? false,
    version: nodeInfo?.kubeletVersion ?? "",
    address: addresses?.find(({ type }) => type === "InternalIP")?.address ?? "",
    taints: node.spec?.taints?.map(({ key, effect }) => `${key}:${effect}`) ?? [],
    capacity: resourcesOf(allocatable),
  };
}

function stateOf(pod: Pod, status: string): PodState {
  if (isBeingDeleted(pod)) return "leaving";
  if (pod.status?.phase === "Succeeded") return "done";
  if (isPodReady(pod)) return "ready";
  const hasNoRoom = findCondition(pod.status?.conditions, "PodScheduled")?.reason === "Unschedulable";
  return STARTING.test(status) && !hasNoRoom ? "starting" : "failing";
}

/** The workload that a pod belongs to, and the revision that it was made from. */
function originOf(pod: Pod, cluster: string): Pick<PodRow, "workload" | "revision"> {
  const { namespace = "", labels } = pod.metadata;
  const owner = controllerOf(pod);
  if (owner === undefined) return { workload: undefined, revision: undefined };
  const config = own(labels, CONFIG_POD_LABEL);
  if (config) return { workload: workloadId("DeploymentConfig", namespace, config), revision: undefined };
  const setHash = own(labels, HASH_LABEL);
  if (owner.kind === "ReplicaSet" && setHash && owner.name.endsWith(`-${setHash}`)) {
    return {
      workload: workloadId("Deployment", namespace, owner.name.slice(0, -setHash.length - 1)),
      revision: idOf({ cluster, kind: owner.kind, namespace, name: owner.name }),
    };
  }
  // A StatefulSet's pods carry the revision's whole name, and a DaemonSet's only its end.
  const hash = own(labels, REVISION_LABEL);
  const name = owner.kind === "DaemonSet" && hash ? `${owner.name}-${hash}` : hash;
  return {
    workload: workloadId(owner.kind, namespace, owner.name),
    revision: name && idOf({ cluster, kind: "ControllerRevision", namespace, name }),
  };
}

export function podRow(pod: Pod, cluster: string): PodRow {
  const status = podStatusWord(pod);
  const { ready, total } = readyContainers(pod);
  const requests = podRequests(pod);
  return {
    ...commonOf(pod, cluster),
    ...originOf(pod, cluster),
    type: "pod",
    state: stateOf(pod, status),
    status,
    isFinished: isPodFinished(pod),
    readyContainers: `${ready}/${total}`,
    restarts: restartsOf(pod).count,
    node: pod.spec.nodeName ?? "",
    address: pod.status?.podIP ?? "",
    containers: [...pod.spec.containers, ...(pod.spec.initContainers ?? [])].map(({ name }) => name),
    images: pod.spec.containers.map(({ image }) => image ?? ""),
    millicores: requests.get("cpu") ?? 0,
    bytes: requests.get("memory") ?? 0,
  };
}

export function eventRow(event: Event, cluster: string): EventRow {
  const common = commonOf(event, cluster);
  const { kind = "", namespace = "", name = "" } = event.involvedObject;
  return {
    ...common,
    type: "event",
    about: { cluster, kind, namespace, name },
    isWarning: event.type === "Warning",
    reason: event.reason ?? "",
    message: event.message?.slice(0, LONGEST_MESSAGE) ?? "",
    count: event.series?.count ?? event.count ?? 1,
    atMs: parseTimeMs(event.series?.lastObservedTime ?? event.lastTimestamp ?? event.eventTime) ?? common.createdMs,
  };
}
