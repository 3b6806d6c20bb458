import type { Node, Pod } from "../../api/types/core-v1.ts";
import { deepEqual } from "../../api/values.ts";
import { type Amounts, podRequests } from "../../rules/pod-resources.ts";
import { HeldTerms } from "./affinity-terms.ts";
import type { Catalog } from "./catalog.ts";
import { Census } from "./census.ts";
import { ClaimReservations } from "./claim-reservations.ts";
import { Images } from "./images.ts";
import { addTo } from "./label-index.ts";
import { NodeLayout } from "./node-layout.ts";
import { claimKeysOf, NodeState, type Resident, type Sign } from "./node-state.ts";
import type { NamespaceLabels } from "./pod-query.ts";
import { Roster } from "./roster.ts";

/** The cluster as the scheduler sees it, kept current change by change so that no decision has to scan the pods. */
export class ClusterState {
  readonly catalog: Catalog;
  readonly namespaceLabels: NamespaceLabels;
  readonly census: Census;
  readonly heldTerms: HeldTerms;
  readonly images = new Images();
  readonly claimReservations = new ClaimReservations();
  /** How many placed pods use each claim. */
  readonly claimUsers = new Map<string, number>();
  /** Pods that wait for the victims of their preemption to leave a node. */
  readonly nominees = new Roster();
  /** The uids of the victims that the scheduler has set out to delete. */
  readonly victims = new Set<string>();
  readonly #residents = new Roster();
  readonly #nodes = new Map<string, NodeState>();
  #layout: NodeLayout | undefined;

  constructor(catalog: Catalog) {
    this.catalog = catalog;
    this.namespaceLabels = (name) => catalog.namespaces.get(name)?.metadata.labels;
    this.census = new Census(this.namespaceLabels, ({ nodeName }) => this.#nodes.get(nodeName)?.node);
    this.heldTerms = new HeldTerms(this.namespaceLabels);
  }

  get layout(): NodeLayout {
    this.#layout ??= new NodeLayout(this.#nodes.values());
    return this.#layout;
  }

  node(name: string): NodeState | undefined {
    return this.#nodes.get(name);
  }

  resident(uid: string): Resident | undefined {
    return this.#residents.get(uid);
  }

  podsOn(nodeName: string): Pod[] {
    return this.#residents.podsOn(nodeName);
  }

  isLeaving(pod: Pod): boolean {
    return pod.metadata.deletionTimestamp !== undefined || this.victims.has(pod.metadata.uid);
  }

  /** Returns whether the change can alter where a pod fits, which a heartbeat cannot. */
  setNode(node: Node): boolean {
    const known = this.#nodes.get(node.metadata.name);
    if (known && isSameToFilters(known.node, node)) {
      if (!deepEqual(known.node.status?.images, node.status?.images)) {
        this.images.count(known.node, -1);
        this.images.count(node, 1);
      }
      known.update(node);
      return false;
    }
    if (known) this.#countNode(known, -1);
    const state = known ?? new NodeState(node);
    state.update(node);
    this.#nodes.set(state.name, state);
    this.#countNode(state, 1);
    return true;
  }

  /** Its pods are remembered, since a node of that name may come back before they are deleted. */
  removeNode(name: string): void {
    const known = this.#nodes.get(name);
    if (known) this.#countNode(known, -1);
    this.#nodes.delete(name);
  }

  /** Returns whether the change can alter where another pod fits, which most status updates cannot. */
  placePod(pod: Pod, nodeName: string): boolean {
    const known = this.#residents.get(pod.metadata.uid);
    if (known?.nodeName === nodeName && takesSamePlace(known.pod, pod)) {
      known.pod = pod;
      return false;
    }
    if (known) this.#remove(known);
    this.census.register(this.#residents.set(pod, nodeName));
    this.#countOn(nodeName, pod, 1);
    return true;
  }

  removePod(uid: string): Resident | undefined {
    const known = this.#residents.get(uid);
    if (known) this.#remove(known);
    this.victims.delete(uid);
    return known;
  }

  /** Adds a pod to every total, or takes it out. A decision that asks "what if?" with this must undo it. */
  count(pod: Pod, node: NodeState, sign: Sign): void {
    node.count(pod, sign);
    this.census.count(pod, node.node, sign);
    this.heldTerms.count(pod, node.node, sign);
    for (const key of claimKeysOf(pod)) addTo(this.claimUsers, key, sign);
  }

  #remove(resident: Resident): void {
    this.#countOn(resident.nodeName, resident.pod, -1);
    this.census.unregister(resident);
    this.#residents.delete(resident.pod.metadata.uid);
  }

  #countOn(nodeName: string, pod: Pod, sign: Sign): void {
    const node = this.#nodes.get(nodeName);
    if (node) this.count(pod, node, sign);
  }

  #countNode(node: NodeState, sign: Sign): void {
    for (const pod of this.podsOn(node.name)) this.count(pod, node, sign);
    this.images.count(node.node, sign);
    this.#layout = undefined;
  }
}

function isSameToFilters(a: Node, b: Node): boolean {
  return (
    a.spec.unschedulable === b.spec.unschedulable &&
    deepEqual(a.spec.taints, b.spec.taints) &&
    deepEqual(a.metadata.labels, b.metadata.labels) &&
    deepEqual(a.status?.allocatable, b.status?.allocatable)
  );
}

/** Ports, volumes, affinity and priority cannot change once a pod is placed, and requests only with its generation. */
function takesSamePlace(a: Pod, b: Pod): boolean {
  if (a.metadata.deletionTimestamp !== b.metadata.deletionTimestamp) return false;
  if (!deepEqual(a.metadata.labels, b.metadata.labels)) return false;
  const isUnedited = a.metadata.generation === 1 && b.metadata.generation === 1;
  return isUnedited || hasSameRequests(a, b);
}

function hasSameRequests(a: Pod, b: Pod): boolean {
  const requestsByContainer = ({ spec }: Pod): unknown[] =>
    [spec, ...spec.containers, ...(spec.initContainers ?? [])].map(({ resources }) => resources?.requests);
  return deepEqual(requestsByContainer(a), requestsByContainer(b)) && isSameAmounts(podRequests(a), podRequests(b));
}

function isSameAmounts(a: Amounts, b: Amounts): boolean {
  return a.size === b.size && [...a].every(([name, amount]) => b.get(name) === amount);
}
