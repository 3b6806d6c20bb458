import { keyOfRef } from "../../api/object.ts";
import type { Container, Node, Pod, PodSpec } from "../../api/types/core-v1.ts";
import { deepEqual, own } from "../../api/values.ts";
import { allocatableOf, type HostPort, hostPortsOf, type NodeLoad } from "../../rules/fit.ts";
import { type Amounts, amountsOf, isSidecar, podRequests } from "../../rules/pod-resources.ts";
import { claimNamesOf } from "../../rules/volumes.ts";
import { addTo } from "./label-index.ts";

export const HOSTNAME_LABEL = "kubernetes.io/hostname";
export const ZONE_LABEL = "topology.kubernetes.io/zone";

/** A pod that is bound to a node, or has room reserved on it. `pod` is replaced as newer versions arrive. */
export type Resident = { pod: Pod; readonly nodeName: string };

/** Whether a pod is being added to a count or taken from it. */
export type Sign = 1 | -1;

export type CpuAndMemory = { readonly cpu: number; readonly memory: number };

/** One resource of a node. `assumed` is `requested`, plus a guess for the containers that request none. */
export type Gauge = { allocatable: number; requested: number; assumed: number };

/** What scoring assumes of a container that requests nothing, so that such pods do not all pile onto one node. */
const ASSUMED_REQUESTS: CpuAndMemory = { cpu: 100, memory: 200 * 1024 * 1024 };

export function priorityOf(pod: Pod): number {
  return pod.spec.priority ?? 0;
}

export function labelOf(node: Node, key: string): string | undefined {
  return own(node.metadata.labels, key);
}

export function claimKeysOf(pod: Pod): string[] {
  return claimNamesOf(pod).map((name) => keyOfRef({ namespace: pod.metadata.namespace, name }));
}

export function assumedUseOf(pod: Pod): CpuAndMemory {
  const requests = podRequests(pod);
  return {
    cpu: (requests.get("cpu") ?? 0) + assumedExtra(pod.spec, "cpu"),
    memory: (requests.get("memory") ?? 0) + assumedExtra(pod.spec, "memory"),
  };
}

function assumedExtra({ resources, containers, initContainers = [] }: PodSpec, name: keyof CpuAndMemory): number {
  if (amountsOf(resources?.requests).has(name)) return 0;
  const isSilent = (container: Container): boolean => container.resources?.requests?.[name] === undefined;
  let silent = 0;
  for (const container of containers) if (isSilent(container)) silent++;
  for (const container of initContainers) if (isSidecar(container) && isSilent(container)) silent++;
  return silent * ASSUMED_REQUESTS[name];
}

/** One node, with running totals of what its pods hold. */
export class NodeState implements NodeLoad {
  readonly name: string;
  node: Node;
  allocatable: Amounts;
  podCount = 0;
  podCapacity = 0;
  readonly requested = new Map<string, number>();
  readonly hostPorts: HostPort[] = [];
  /** How many of its pods use each claim. */
  readonly claims = new Map<string, number>();
  /** Copies of the figures that every decision reads on every node. */
  readonly cpu: Gauge = { allocatable: 0, requested: 0, assumed: 0 };
  readonly memory: Gauge = { allocatable: 0, requested: 0, assumed: 0 };
  readonly #priorities = new Map<number, number>();

  constructor(node: Node) {
    this.name = node.metadata.name;
    this.node = node;
    this.allocatable = allocatableOf(node);
    this.update(node);
  }

  update(node: Node): void {
    this.node = node;
    this.allocatable = allocatableOf(node);
    this.podCapacity = this.allocatable.get("pods") ?? 0;
    this.cpu.allocatable = this.allocatable.get("cpu") ?? 0;
    this.memory.allocatable = this.allocatable.get("memory") ?? 0;
  }

  count(pod: Pod, sign: Sign): void {
    this.podCount += sign;
    for (const [name, amount] of podRequests(pod)) addTo(this.requested, name, sign * amount);
    const assumed = assumedUseOf(pod);
    this.cpu.assumed += sign * assumed.cpu;
    this.memory.assumed += sign * assumed.memory;
    this.cpu.requested = this.requested.get("cpu") ?? 0;
    this.memory.requested = this.requested.get("memory") ?? 0;
    addTo(this.#priorities, priorityOf(pod), sign);
    for (const key of claimKeysOf(pod)) addTo(this.claims, key, sign);
    for (const port of hostPortsOf(pod.spec)) {
      if (sign > 0) this.hostPorts.push(port);
      else this.#freePort(port);
    }
  }

  hasPodBelow(priority: number): boolean {
    for (const other of this.#priorities.keys()) if (other < priority) return true;
    return false;
  }

  #freePort(port: HostPort): void {
    const index = this.hostPorts.findIndex((held) => deepEqual(held, port));
    if (index !== -1) this.hostPorts.splice(index, 1);
  }
}
