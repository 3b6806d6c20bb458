import { Quantity } from "../../api/quantity.ts";
import { formatTime } from "../../api/time.ts";
import type { ContainerImage, Node, NodeCondition, NodeStatus, Taint } from "../../api/types/core-v1.ts";
import { own } from "../../api/values.ts";
import { KUBERNETES_VERSION } from "../../api/version.ts";
import { findCondition } from "../../rules/conditions.ts";
import { VOLUME_ROOT_ANNOTATION } from "../../rules/local-volumes.ts";
import type { NodeName } from "../../rules/node-name.ts";
import type { ResourceList } from "../../rules/pod-resources.ts";
import type { ReportedCondition } from "../node-view.ts";
import { NodePaths } from "../paths.ts";
import type { Runtime } from "../runtimes/runtime.ts";
import type { Machine } from "./machine.ts";

/** What a node is, which does not change while its agent runs. */
export type NodeIdentity = {
  readonly name: NodeName;
  readonly address: string;
  readonly rootDir: string;
  readonly runtime: Pick<Runtime, "name" | "version" | "features">;
  readonly machine: Machine;
  readonly labels?: Readonly<Record<string, string>>;
  readonly annotations?: Readonly<Record<string, string>>;
  readonly taints?: readonly Taint[];
  /** For a node that is handed its range. Otherwise a controller gives it one. */
  readonly podCidr?: string;
  /** Of the node's own server. */
  readonly port?: number;
};

/** How it is doing. */
export type NodeHealth = {
  readonly conditions: readonly ReportedCondition[];
  readonly images?: readonly ContainerImage[];
};

type Marks = { readonly labels: Record<string, string>; readonly annotations: Record<string, string> };

const RUNTIME_LABEL = "flotilla.dev/runtime";

function calm(type: string, reason: string, message: string): ReportedCondition {
  return { type, status: "False", reason, message };
}

export const NO_PRESSURE: readonly ReportedCondition[] = [
  calm("MemoryPressure", "KubeletHasSufficientMemory", "kubelet has sufficient memory available"),
  calm("DiskPressure", "KubeletHasNoDiskPressure", "kubelet has no disk pressure"),
  calm("PIDPressure", "KubeletHasSufficientPID", "kubelet has sufficient PID available"),
];

export function readyCondition(problem: string | undefined): ReportedCondition {
  if (problem !== undefined) return { type: "Ready", status: "False", reason: "KubeletNotReady", message: problem };
  return { type: "Ready", status: "True", reason: "KubeletReady", message: "kubelet is posting ready status" };
}

export function marksOf({ name, machine, runtime, rootDir, labels, annotations }: NodeIdentity): Marks {
  return {
    labels: {
      "kubernetes.io/hostname": name.slice(0, 63).replace(/[-.]+$/, ""),
      "kubernetes.io/os": machine.operatingSystem,
      "kubernetes.io/arch": machine.architecture,
      "beta.kubernetes.io/os": machine.operatingSystem,
      "beta.kubernetes.io/arch": machine.architecture,
      [RUNTIME_LABEL]: runtime.name,
      ...labels,
    },
    annotations: { [VOLUME_ROOT_ANNOTATION]: new NodePaths(rootDir).claims, ...annotations },
  };
}

/** It has no uid until the API server gives it one. */
export function newNode(identity: NodeIdentity, health: NodeHealth, nowMs: number): Node {
  const { name, podCidr, taints } = identity;
  return {
    apiVersion: "v1",
    kind: "Node",
    metadata: { name, uid: "", ...marksOf(identity) },
    spec: { podCIDR: podCidr, podCIDRs: podCidr ? [podCidr] : undefined, taints },
    status: nodeStatusOf(undefined, identity, health, nowMs),
  };
}

/** Keeps what others wrote, such as extended resources. Times move only for a condition that has changed. */
export function nodeStatusOf(
  before: NodeStatus | undefined,
  { name, address, runtime, machine, port = 0 }: NodeIdentity,
  health: NodeHealth,
  nowMs: number,
): NodeStatus {
  // A simulated node has no hardware to contradict a user who resizes it.
  const capacity = runtime.features.executes
    ? { ...before?.capacity, ...machine.capacity }
    : { ...machine.capacity, ...before?.capacity };
  const others = before?.conditions?.filter(({ type }) => !findCondition(health.conditions, type)) ?? [];
  const ours = health.conditions.map((each) => stamp(each, findCondition(before?.conditions, each.type), nowMs));
  return {
    ...before,
    capacity,
    allocatable: minus(capacity, machine.reserved),
    conditions: [...others, ...ours],
    addresses: [
      { type: "InternalIP", address },
      { type: "Hostname", address: name },
    ],
    daemonEndpoints: { kubeletEndpoint: { Port: port } },
    images: health.images?.length ? health.images : undefined,
    nodeInfo: {
      architecture: machine.architecture,
      operatingSystem: machine.operatingSystem,
      osImage: machine.osImage,
      kernelVersion: machine.kernelVersion,
      machineID: machine.machineId,
      systemUUID: "",
      bootID: machine.bootId,
      containerRuntimeVersion: `${runtime.name}://${runtime.version}`,
      kubeletVersion: KUBERNETES_VERSION,
      kubeProxyVersion: "",
    },
  };
}

/** Says that the node's own conditions still hold. */
export function withHeartbeat(status: NodeStatus, health: NodeHealth, nowMs: number): NodeStatus {
  const lastHeartbeatTime = formatTime(nowMs);
  const renew = (condition: NodeCondition): NodeCondition =>
    findCondition(health.conditions, condition.type) ? { ...condition, lastHeartbeatTime } : condition;
  return { ...status, conditions: status.conditions?.map(renew) };
}

function stamp(condition: ReportedCondition, old: NodeCondition | undefined, nowMs: number): NodeCondition {
  const now = formatTime(nowMs);
  const lastTransitionTime = (old?.status === condition.status && old.lastTransitionTime) || now;
  return { ...condition, lastTransitionTime, lastHeartbeatTime: old?.lastHeartbeatTime ?? now };
}

function minus(capacity: ResourceList, reserved: ResourceList): ResourceList {
  const left = (name: string, text: string): string => {
    const kept = own(reserved, name);
    return kept === undefined ? text : Quantity.parse(text).subtract(Quantity.parse(kept)).toString();
  };
  return Object.fromEntries(Object.entries(capacity).map(([name, text]) => [name, left(name, text)]));
}
