import { formatBytes, formatMillis } from "../api/quantity.ts";
import type { Node, Pod, PodSpec } from "../api/types/core-v1.ts";
import { matchesNodeAffinity } from "./node-affinity.ts";
import { type Amounts, amountsOf, isSidecar, podRequests } from "./pod-resources.ts";
import { BLOCKING_EFFECTS, untoleratedTaint } from "./taints.ts";

export type Misfit = {
  readonly fits: false;
  /** Kubernetes' fixed text, by which a pod's Event counts nodes. */
  readonly reason: string;
  readonly detail: string;
  /** Whether removing other pods could make room. */
  readonly preemptionMayHelp: boolean;
};
export type Verdict = { readonly fits: true } | Misfit;

export const FITS: Verdict = { fits: true };

export type HostPort = { readonly address: string; readonly protocol: string; readonly port: number };

/** What the pods on one node hold together. */
export type NodeLoad = {
  readonly podCount: number;
  readonly requested: Amounts;
};

/** A resource of which a node has too little left. `pods` counts as one. */
export type Shortage = {
  readonly resource: string;
  readonly requested: number;
  readonly used: number;
  readonly capacity: number;
};

const ANY_ADDRESS = "0.0.0.0";

export function loadOf(pods: readonly Pod[]): NodeLoad {
  const requested = new Map<string, number>();
  for (const pod of pods) {
    for (const [name, amount] of podRequests(pod)) requested.set(name, (requested.get(name) ?? 0) + amount);
  }
  return { podCount: pods.length, requested };
}

export function allocatableOf(node: Node): Amounts {
  return amountsOf(node.status?.allocatable);
}

export function shortagesOf(requests: Amounts, allocatable: Amounts, load: NodeLoad): Shortage[] {
  const shortages: Shortage[] = [];
  const podCapacity = allocatable.get("pods") ?? 0;
  if (load.podCount >= podCapacity) {
    shortages.push({ resource: "pods", requested: 1, used: load.podCount, capacity: podCapacity });
  }
  for (const [resource, requested] of requests) {
    const capacity = allocatable.get(resource) ?? 0;
    const used = load.requested.get(resource) ?? 0;
    if (requested > capacity - used) shortages.push({ resource, requested, used, capacity });
  }
  return shortages;
}

export function misfitOfShortage({ resource, requested, used, capacity }: Shortage): Misfit {
  const free = Math.max(capacity - used, 0);
  return {
    fits: false,
    reason: resource === "pods" ? "Too many pods" : `Insufficient ${resource}`,
    detail: `needs ${formatAmount(resource, requested)}, ${formatAmount(resource, free)} free`,
    preemptionMayHelp: requested <= capacity,
  };
}

export function formatAmount(resource: string, amount: number): string {
  if (resource === "cpu") return formatMillis(amount);
  const isBytes = resource === "memory" || resource === "ephemeral-storage" || resource.startsWith("hugepages-");
  return isBytes ? formatBytes(amount) : String(amount);
}

/** Ordinary init containers are over before the pod serves, so their ports are not reserved. */
export function hostPortsOf({ containers, initContainers = [] }: PodSpec): HostPort[] {
  const found: HostPort[] = [];
  for (const { ports = [] } of [...initContainers.filter(isSidecar), ...containers]) {
    for (const { hostPort, hostIP, protocol } of ports) {
      if (hostPort) found.push({ address: hostIP || ANY_ADDRESS, protocol: protocol || "TCP", port: hostPort });
    }
  }
  return found;
}

export function fitsHostPorts(wanted: readonly HostPort[], inUse: readonly HostPort[]): Verdict {
  const taken = wanted.find((port) => inUse.some((other) => collide(port, other)));
  if (taken === undefined) return FITS;
  return {
    fits: false,
    reason: "node(s) didn't have free ports for the requested pod ports",
    detail: `host port ${taken.port}/${taken.protocol} is in use`,
    preemptionMayHelp: true,
  };
}

function collide(a: HostPort, b: HostPort): boolean {
  if (a.port !== b.port || a.protocol !== b.protocol) return false;
  return a.address === b.address || a.address === ANY_ADDRESS || b.address === ANY_ADDRESS;
}

const AFFINITY_MISFIT: Misfit = {
  fits: false,
  reason: "node(s) didn't match Pod's node affinity/selector",
  detail: "its labels do not match the pod's nodeSelector or required node affinity",
  preemptionMayHelp: false,
};

export function fitsNodeAffinity(spec: PodSpec, node: Node): Verdict {
  return matchesNodeAffinity(spec, node) ? FITS : AFFINITY_MISFIT;
}

export function fitsTaints(spec: PodSpec, node: Node, effects: readonly string[] = BLOCKING_EFFECTS): Verdict {
  const taint = untoleratedTaint(node.spec.taints, spec.tolerations, effects);
  if (taint === undefined) return FITS;
  return {
    fits: false,
    reason: `node(s) had untolerated taint {${taint.key}: ${taint.value ?? ""}}`,
    detail: `the pod does not tolerate ${taint.key}:${taint.effect}`,
    preemptionMayHelp: false,
  };
}
