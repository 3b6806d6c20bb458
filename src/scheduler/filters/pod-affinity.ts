import { formatSelector } from "../../api/labels.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import { FITS } from "../../rules/fit.ts";
import { isRequiredAffinity, isRequiredAntiAffinity, type Term, termsOf } from "../state/affinity-terms.ts";
import { type Queries, topologyByLabel } from "../state/census.ts";
import type { ClusterState } from "../state/cluster-state.ts";
import { labelOf } from "../state/node-state.ts";
import { matchesQuery, type PodQuery } from "../state/pod-query.ts";
import { crowding, type Filter, filterBy, lasting } from "./filter.ts";

export function describePods({ selector }: PodQuery): string {
  return `matching ${formatSelector(selector) || "the selector"}`;
}

export function podAffinityFilters(pod: Pod, state: ClusterState): Filter[] {
  const terms = termsOf(pod);
  return [
    ...affinityFilters(pod, terms.filter(isRequiredAffinity), state),
    ...terms.filter(isRequiredAntiAffinity).map((term) => antiAffinityFilter(term, state)),
    ...othersAntiAffinityFilters(pod, state),
  ];
}

/** A partner must match all the terms at once, and each term wants one in the node's domain. */
function affinityFilters(pod: Pod, terms: readonly Term[], state: ClusterState): Filter[] {
  const [first, ...others] = terms.map(({ query }) => query);
  if (first === undefined) return [];
  const queries: Queries = [first, ...others];
  const wanted = terms.map(({ query, topologyKey }) => ({
    topologyKey,
    partners: state.census.countsOf(queries, topologyByLabel(topologyKey)),
    misfit: lasting(
      "node(s) didn't match pod affinity rules",
      `no pod ${describePods(query)} shares its ${topologyKey}`,
    ),
  }));
  // Replicas that want to be near each other could never start unless the first may go anywhere.
  const isOwnPartner = queries.every((query) => matchesQuery(query, pod, state.namespaceLabels));
  const isFirst = (): boolean => isOwnPartner && wanted.every(({ partners }) => partners.occupied === 0);
  return wanted.map(({ topologyKey, partners, misfit }) =>
    filterBy("neighbours", ({ node }) => {
      const domain = labelOf(node, topologyKey);
      return domain !== undefined && (partners.in(domain) > 0 || isFirst()) ? FITS : misfit;
    }),
  );
}

function antiAffinityFilter({ query, topologyKey }: Term, state: ClusterState): Filter {
  const rivals = state.census.countsOf([query], topologyByLabel(topologyKey));
  const misfit = crowding(
    "node(s) didn't match pod anti-affinity rules",
    `a pod ${describePods(query)} shares its ${topologyKey}`,
  );
  return filterBy("neighbours", ({ node }) => (rivals.in(labelOf(node, topologyKey)) > 0 ? misfit : FITS));
}

/** Anti-affinity works both ways: a pod may not join one that refuses it. */
function othersAntiAffinityFilters(pod: Pod, { heldTerms, nominees }: ClusterState): Filter[] {
  let version = heldTerms.version;
  let refusals = heldTerms.about(pod).filter(isRequiredAntiAffinity);
  if (refusals.length === 0 && !nominees.some(({ spec }) => spec.affinity?.podAntiAffinity !== undefined)) return [];
  const filter = filterBy("neighbours", ({ node }) => {
    // Counting a nominee in, or a victim out and back, changes which terms are held.
    if (version !== heldTerms.version) {
      version = heldTerms.version;
      refusals = heldTerms.about(pod).filter(isRequiredAntiAffinity);
    }
    const refusal = refusals.find(({ holders, topologyKey }) => holders.in(labelOf(node, topologyKey)) > 0);
    if (refusal === undefined) return FITS;
    return crowding(
      "node(s) didn't satisfy existing pods anti-affinity rules",
      `a pod that shares its ${refusal.topologyKey} refuses pods ${describePods(refusal.query)}`,
    );
  });
  return [filter];
}
