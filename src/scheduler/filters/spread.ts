import type { Pod } from "../../api/types/core-v1.ts";
import { FITS } from "../../rules/fit.ts";
import type { ClusterState } from "../state/cluster-state.ts";
import { labelOf } from "../state/node-state.ts";
import { matchesQuery } from "../state/pod-query.ts";
import { type Spread, statedSpreads } from "../state/spread.ts";
import { crowding, type Filter, filterBy, lasting } from "./filter.ts";
import { describePods } from "./pod-affinity.ts";

const REASON = "node(s) didn't match pod topology spread constraints";

export function spreadFilters(pod: Pod, state: ClusterState): Filter[] {
  return statedSpreads(pod, "DoNotSchedule").map((spread) => spreadFilter(pod, spread, state));
}

/** With zones that hold 3, 2 and 2 and a maxSkew of 1, the first is out: 3 + 1 - 2 is 2. */
function spreadFilter(pod: Pod, spread: Spread, state: ClusterState): Filter {
  const { topologyKey, maxSkew, minDomains, query, topology } = spread;
  const counts = state.census.countsOf([query], topology);
  // Domains that are demanded but missing count as empty ones.
  const domainCount = Math.max(state.layout.domainCount(topology), minDomains);
  const itself = matchesQuery(query, pod, state.namespaceLabels) ? 1 : 0;
  const unlabelled = lasting(`${REASON} (missing required label)`, `it has no ${topologyKey} label`);
  const skewed = crowding(
    REASON,
    `its ${topologyKey} would lead by more than ${maxSkew} in pods ${describePods(query)}`,
  );
  return filterBy("neighbours", ({ node }) => {
    const domain = labelOf(node, topologyKey);
    if (domain === undefined) return unlabelled;
    return counts.in(domain) + itself - counts.least(domainCount) > maxSkew ? skewed : FITS;
  });
}
