import type { Node, Pod, PodAffinityTerm } from "../../api/types/core-v1.ts";
import { DomainCounts } from "./census.ts";
import { labelOf, type Sign } from "./node-state.ts";
import { matchesQuery, type NamespaceLabels, type PodQuery, QueryIndex, queryOfTerm } from "./pod-query.ts";

/** One term of a pod's affinity or anti-affinity. The weight is negative for anti-affinity. */
export type Term = {
  readonly query: PodQuery;
  readonly topologyKey: string;
  readonly isRequired: boolean;
  readonly weight: number;
};

/** A term, and where the pods that carry it are. */
export type HeldTerm = Term & { readonly holders: DomainCounts };

const NO_TERMS: readonly Term[] = [];

export function termsOf(pod: Pod): readonly Term[] {
  const { podAffinity, podAntiAffinity } = pod.spec.affinity ?? {};
  if (podAffinity === undefined && podAntiAffinity === undefined) return NO_TERMS;
  const terms: Term[] = [];
  const add = (term: PodAffinityTerm, isRequired: boolean, weight: number): void => {
    terms.push({ query: queryOfTerm(term, pod), topologyKey: term.topologyKey, isRequired, weight });
  };
  for (const [rules, sign] of [
    [podAffinity, 1],
    [podAntiAffinity, -1],
  ] as const) {
    for (const term of rules?.requiredDuringSchedulingIgnoredDuringExecution ?? []) add(term, true, sign);
    for (const { podAffinityTerm, weight } of rules?.preferredDuringSchedulingIgnoredDuringExecution ?? []) {
      add(podAffinityTerm, false, sign * weight);
    }
  }
  return terms;
}

export function isRequiredAffinity({ isRequired, weight }: Term): boolean {
  return isRequired && weight > 0;
}

export function isRequiredAntiAffinity({ isRequired, weight }: Term): boolean {
  return isRequired && weight < 0;
}

/** The terms of the pods that are already placed, which bind newcomers too. Replicas share one entry. */
export class HeldTerms {
  /** Changes whenever a term gains its first holder or loses its last. */
  version = 0;
  readonly #labelsOf: NamespaceLabels;
  readonly #terms = new Map<string, HeldTerm>();
  readonly #byLabel = new QueryIndex<HeldTerm>();

  constructor(labelsOf: NamespaceLabels) {
    this.#labelsOf = labelsOf;
  }

  about(pod: Pod): HeldTerm[] {
    return this.#byLabel.candidatesFor(pod).filter(({ query }) => matchesQuery(query, pod, this.#labelsOf));
  }

  count(pod: Pod, node: Node, sign: Sign): void {
    for (const term of termsOf(pod)) {
      const domain = labelOf(node, term.topologyKey);
      if (domain === undefined) continue;
      const id = JSON.stringify(term);
      const held = this.#terms.get(id) ?? this.#add(id, term);
      held.holders.add(domain, sign);
      if (held.holders.occupied === 0) this.#delete(id, held);
    }
  }

  #add(id: string, term: Term): HeldTerm {
    const held = { ...term, holders: new DomainCounts() };
    this.#terms.set(id, held);
    this.#byLabel.add(term.query, held);
    this.version++;
    return held;
  }

  #delete(id: string, held: HeldTerm): void {
    this.#terms.delete(id);
    this.#byLabel.delete(held);
    this.version++;
  }
}
