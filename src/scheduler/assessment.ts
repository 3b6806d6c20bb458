import type { Pod } from "../api/types/core-v1.ts";
import type { Misfit } from "../rules/fit.ts";
import { type PodClaims, readClaims } from "./filters/claims.ts";
import type { Filter, Obstacle } from "./filters/filter.ts";
import { nodeFilters, roomFilters } from "./filters/node.ts";
import { podAffinityFilters } from "./filters/pod-affinity.ts";
import { spreadFilters } from "./filters/spread.ts";
import { volumeFilters } from "./filters/volumes.ts";
import type { ClusterState } from "./state/cluster-state.ts";
import { type NodeState, priorityOf, type Sign } from "./state/node-state.ts";

/** Why one node was refused: what the first rule to fail had to say. */
export type Rejection = { readonly node: NodeState; readonly obstacle: Obstacle; readonly misfits: readonly Misfit[] };

/** Why no node is worth looking at. */
export type Blocker = { readonly obstacle: Obstacle; readonly reason: string };

const NO_RESOURCE_CLAIMS: Blocker = {
  obstacle: "node",
  reason: "pod has resourceClaims, but dynamic resource allocation is not supported",
};

/** All the hard rules for one pod, ready to be tried on node after node. Make a new one when the state has changed. */
export class Assessment {
  readonly pod: Pod;
  readonly state: ClusterState;
  readonly claims: PodClaims;
  readonly blocker: Blocker | undefined;
  /** How many nodes, or variations of a node, have been examined: a measure of the work done. */
  examined = 0;
  readonly #filters: readonly Filter[];
  readonly #looksBeyondNode: boolean;

  constructor(pod: Pod, state: ClusterState) {
    this.pod = pod;
    this.state = state;
    this.claims = readClaims(pod, state);
    const { problem } = this.claims;
    if (pod.spec.resourceClaims?.length) this.blocker = NO_RESOURCE_CLAIMS;
    else this.blocker = problem === undefined ? undefined : { obstacle: "storage", reason: problem };
    // In Kubernetes' order, since a node is reported under the first rule that it fails.
    this.#filters = [
      ...nodeFilters(pod),
      ...roomFilters(pod),
      ...volumeFilters(this.claims, state),
      ...spreadFilters(pod, state),
      ...podAffinityFilters(pod, state),
    ];
    this.#looksBeyondNode = this.#filters.some(({ obstacle }) => obstacle === "neighbours" || obstacle === "storage");
  }

  /**
   * Pods that have preempted their way onto the node keep their room against this one, unless it outranks them.
   * They may yet go elsewhere, so this pod must fit both with them and without them.
   */
  fits(node: NodeState): boolean {
    this.examined++;
    if (!this.#passesAll(node)) return false;
    return this.state.nominees.size === 0 || (this.#withNominees(node, () => this.#passesAll(node)) ?? true);
  }

  /** Undefined if the pod fits. */
  rejectionBy(node: NodeState): Rejection | undefined {
    this.examined++;
    return this.#withNominees(node, () => this.#firstFailure(node)) ?? this.#firstFailure(node);
  }

  /** Asks "what if this other pod came or left?", in as many totals as the rules read. The caller must undo it. */
  suppose(other: Pod, node: NodeState, sign: Sign): void {
    this.examined++;
    if (this.#looksBeyondNode) this.state.count(other, node, sign);
    else node.count(other, sign);
  }

  /** What every rule has to say, not only the first that fails. */
  allMisfitsOn(node: NodeState): readonly Misfit[] {
    const collect = (): Misfit[] => this.#filters.flatMap((filter) => filter.misfitsOn(node));
    const crowded = this.#withNominees(node, collect);
    return crowded?.length ? crowded : collect();
  }

  #passesAll(node: NodeState): boolean {
    for (const filter of this.#filters) if (!filter.passes(node)) return false;
    return true;
  }

  #firstFailure(node: NodeState): Rejection | undefined {
    for (const filter of this.#filters) {
      if (!filter.passes(node)) return { node, obstacle: filter.obstacle, misfits: filter.misfitsOn(node) };
    }
    return undefined;
  }

  /** Undefined if the node has no nominees that count. */
  #withNominees<T>(node: NodeState, examine: () => T): T | undefined {
    const { pod, state } = this;
    const nominees = state.nominees
      .podsOn(node.name)
      .filter((other) => other.metadata.uid !== pod.metadata.uid && priorityOf(other) >= priorityOf(pod));
    if (nominees.length === 0) return undefined;
    for (const nominee of nominees) this.suppose(nominee, node, 1);
    try {
      return examine();
    } finally {
      for (const nominee of nominees) this.suppose(nominee, node, -1);
    }
  }
}

/** Such as `0/3 nodes are available: 1 Insufficient cpu, 2 Too many pods.` */
export function summarize(nodeCount: number, reasons: Iterable<string>): string {
  const counts = new Map<string, number>();
  for (const reason of reasons) counts.set(reason, (counts.get(reason) ?? 0) + 1);
  return noneAvailable(
    nodeCount,
    Array.from(counts, ([reason, count]) => `${count} ${reason}`)
      .sort()
      .join(", "),
  );
}

export function noneAvailable(nodeCount: number, why: string): string {
  return `0/${nodeCount} nodes are available: ${why}.`;
}

export function reasonsOf({ misfits }: Rejection): string[] {
  return misfits.map(({ reason }) => reason);
}
