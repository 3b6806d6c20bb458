import { stringifyJson } from "../../api/json.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import { hostPortsOf } from "../../rules/fit.ts";
import { podRequests } from "../../rules/pod-resources.ts";
import type { Filter } from "../filters/filter.ts";
import { nodeFilters, roomFilters } from "../filters/node.ts";
import { isRequiredAffinity, isRequiredAntiAffinity, termsOf } from "../state/affinity-terms.ts";
import { claimKeysOf, type NodeState, priorityOf } from "../state/node-state.ts";
import { matchesQuery, type NamespaceLabels, type PodQuery } from "../state/pod-query.ts";
import { statedSpreads } from "../state/spread.ts";

/** Pods with the same signature fit the same nodes, unless their labels set them apart. */
export function signatureOf(pod: Pod): string {
  const { spec } = pod;
  return stringifyJson([
    pod.metadata.namespace,
    [...podRequests(pod)],
    hostPortsOf(spec),
    claimKeysOf(pod),
    spec.nodeSelector,
    spec.affinity,
    spec.tolerations,
    spec.topologySpreadConstraints,
    spec.priority,
    spec.preemptionPolicy,
    spec.resourceClaims?.length,
  ]);
}

/** Quick tests of whether a change could help a pod that was refused. They may say yes in vain, but never no. */
export class Needs {
  readonly #pod: Pod;
  readonly #labelsOf: NamespaceLabels;
  readonly #nodeFilters: readonly Filter[];
  readonly #roomFilters: readonly Filter[];
  readonly #claimKeys: readonly string[];
  readonly #wantsMoreOf: readonly PodQuery[];
  readonly #wantsFewerOf: readonly PodQuery[];

  constructor(pod: Pod, labelsOf: NamespaceLabels) {
    this.#pod = pod;
    this.#labelsOf = labelsOf;
    this.#nodeFilters = nodeFilters(pod);
    this.#roomFilters = roomFilters(pod);
    this.#claimKeys = claimKeysOf(pod);
    const spreads = statedSpreads(pod, "DoNotSchedule");
    const required = termsOf(pod).filter(({ isRequired }) => isRequired);
    this.#wantsMoreOf = [...spreads, ...required.filter(isRequiredAffinity)].map(({ query }) => query);
    // Affinity is here too: once the last partner has gone, a pod that matches its own terms may go anywhere.
    this.#wantsFewerOf = [...spreads, ...required].map(({ query }) => query);
  }

  mayUseRoomOn(node: NodeState): boolean {
    const passes = (filter: Filter): boolean => filter.passes(node);
    if (!this.#nodeFilters.every(passes)) return false;
    const mayPreempt = this.#pod.spec.preemptionPolicy !== "Never" && node.hasPodBelow(priorityOf(this.#pod));
    return mayPreempt || this.#roomFilters.every(passes);
  }

  welcomesArrivalOf(other: Pod): boolean {
    return this.#wantsMoreOf.some((query) => matchesQuery(query, other, this.#labelsOf));
  }

  welcomesDepartureOf(other: Pod): boolean {
    if (this.#wantsFewerOf.some((query) => matchesQuery(query, other, this.#labelsOf))) return true;
    return termsOf(other).some(
      (term) => isRequiredAntiAffinity(term) && matchesQuery(term.query, this.#pod, this.#labelsOf),
    );
  }

  usesClaim(key: string): boolean {
    return this.#claimKeys.includes(key);
  }
}
