import type { Pod } from "../api/types/core-v1.ts";
import { preferredNodeWeight } from "../rules/node-affinity.ts";
import { podRequests } from "../rules/pod-resources.ts";
import { isTolerated } from "../rules/taints.ts";
import { termsOf } from "./state/affinity-terms.ts";
import { topologyByLabel } from "./state/census.ts";
import type { ClusterState } from "./state/cluster-state.ts";
import { assumedUseOf, labelOf, type NodeState } from "./state/node-state.ts";
import { defaultSpreads, type Spread, statedSpreads } from "./state/spread.ts";

/** Rates each node from 0 to 100, or returns undefined if it has no opinion about this pod. */
type Scorer = (pod: Pod, nodes: readonly NodeState[], state: ClusterState) => readonly number[] | undefined;

const BEST = 100;
const MEBIBYTE = 1024 * 1024;
/** An image below the first size is not worth following, and one above the second counts no more. */
const SMALL_IMAGE_BYTES = 23 * MEBIBYTE;
const LARGE_IMAGE_BYTES = 1000 * MEBIBYTE;

const leastAllocated: Scorer = (pod, nodes) => {
  const use = assumedUseOf(pod);
  return nodes.map(({ cpu, memory }) => {
    const used = share(cpu.assumed + use.cpu, cpu.allocatable) + share(memory.assumed + use.memory, memory.allocatable);
    return BEST * (1 - used / 2);
  });
};

/** A node whose CPU runs out long before its memory, or the reverse, wastes the other. */
const balancedAllocation: Scorer = (pod, nodes) => {
  const requests = podRequests(pod);
  const wantedCpu = requests.get("cpu") ?? 0;
  const wantedMemory = requests.get("memory") ?? 0;
  if (wantedCpu === 0 && wantedMemory === 0) return undefined;
  return nodes.map(({ cpu, memory }) => {
    const cpuShare = share(cpu.requested + wantedCpu, cpu.allocatable);
    const memoryShare = share(memory.requested + wantedMemory, memory.allocatable);
    return BEST * (1 - Math.abs(cpuShare - memoryShare) / 2);
  });
};

const preferredNodes: Scorer = ({ spec }, nodes) => {
  if (!spec.affinity?.nodeAffinity?.preferredDuringSchedulingIgnoredDuringExecution) return undefined;
  return scaledToHighest(nodes.map(({ node }) => preferredNodeWeight(spec, node)));
};

const fewestDiscouragingTaints: Scorer = ({ spec }, nodes) => {
  if (!nodes.some(({ node }) => node.spec.taints)) return undefined;
  const untolerated = nodes.map(({ node }) => {
    const taints = node.spec.taints ?? [];
    return taints.filter((taint) => taint.effect === "PreferNoSchedule" && !isTolerated(taint, spec.tolerations))
      .length;
  });
  return scaledToHighest(untolerated)?.map((score) => BEST - score);
};

/** The pod's preferences about its neighbours count, and so do theirs about it. */
const preferredNeighbours: Scorer = (pod, nodes, { census, heldTerms }) => {
  const own = termsOf(pod)
    .filter(({ isRequired }) => !isRequired)
    .map((term) => ({ ...term, holders: census.countsOf([term.query], topologyByLabel(term.topologyKey)) }));
  const pulls = [...own, ...heldTerms.about(pod)];
  if (pulls.length === 0) return undefined;
  const sums = nodes.map(({ node }) =>
    pulls.reduce((sum, { weight, holders, topologyKey }) => sum + weight * holders.in(labelOf(node, topologyKey)), 0),
  );
  const lowest = lowestOf(sums);
  return scaledToHighest(sums.map((sum) => sum - lowest));
};

const evenSpread: Scorer = (pod, nodes, state) => {
  const isStated = Boolean(pod.spec.topologySpreadConstraints?.length);
  const spreads = isStated ? statedSpreads(pod, "ScheduleAnyway") : defaultSpreads(pod, state.catalog);
  if (spreads.length === 0) return undefined;
  // A node without a stated key comes last. The defaults must also work in a cluster that has no zones.
  const hasKeys = ({ node }: NodeState): boolean =>
    spreads.every(({ topologyKey }) => labelOf(node, topologyKey) !== undefined);
  const rated = isStated ? nodes.filter(hasKeys) : nodes;
  const scores = fewestFirst(sumOf(spreads.map((spread) => crowdingBy(spread, rated, state))));
  if (rated.length === nodes.length) return scores;
  const byNode = new Map(rated.map((node, index) => [node, scores[index]]));
  return nodes.map((node) => byNode.get(node) ?? 0);
};

/** A pod weighs more where there are many domains, and a generous maxSkew flattens the differences. */
function crowdingBy(
  { query, topology, topologyKey, maxSkew }: Spread,
  nodes: readonly NodeState[],
  state: ClusterState,
): number[] {
  const counts = state.census.countsOf([query], topology);
  const podWeight = Math.log(Math.min(state.layout.domainCount(topology), nodes.length) + 2);
  return nodes.map(({ node }) => {
    const domain = labelOf(node, topologyKey);
    return domain === undefined ? 0 : counts.in(domain) * podWeight + maxSkew - 1;
  });
}

/** An image counts by the share of nodes that have it, or the first node to pull it would attract every replica. */
const imagesPresent: Scorer = ({ spec }, nodes, { images, layout }) => {
  const containers = [...spec.containers, ...(spec.initContainers ?? [])];
  const pulled = containers.flatMap(({ image = "" }) => images.sizesOf(image) ?? []);
  if (pulled.length === 0) return undefined;
  const rangeBytes = LARGE_IMAGE_BYTES * containers.length - SMALL_IMAGE_BYTES;
  return nodes.map(({ name }) => {
    const bytes = pulled.reduce((sum, sizes) => sum + ((sizes.get(name) ?? 0) * sizes.size) / layout.nodes.length, 0);
    return BEST * share(Math.max(bytes - SMALL_IMAGE_BYTES, 0), rangeBytes);
  });
};

/** The weights are those of Kubernetes' default profile. */
const SCORERS: readonly { readonly rate: Scorer; readonly weight: number }[] = [
  { rate: fewestDiscouragingTaints, weight: 3 },
  { rate: preferredNodes, weight: 2 },
  { rate: preferredNeighbours, weight: 2 },
  { rate: evenSpread, weight: 2 },
  { rate: leastAllocated, weight: 1 },
  { rate: balancedAllocation, weight: 1 },
  { rate: imagesPresent, weight: 1 },
];

/** The nodes that share the highest total score. */
export function bestNodes(pod: Pod, nodes: readonly NodeState[], state: ClusterState): readonly NodeState[] {
  if (nodes.length <= 1) return nodes;
  let totals = nodes.map(() => 0);
  for (const { rate, weight } of SCORERS) {
    const scores = rate(pod, nodes, state);
    if (scores) totals = totals.map((total, index) => total + weight * (scores[index] ?? 0));
  }
  const highest = highestOf(totals);
  return nodes.filter((_, index) => totals[index] === highest);
}

function share(part: number, whole: number): number {
  return whole > 0 ? Math.min(part / whole, 1) : 1;
}

function highestOf(values: readonly number[]): number {
  return values.reduce((a, b) => Math.max(a, b), Number.NEGATIVE_INFINITY);
}

function lowestOf(values: readonly number[]): number {
  return values.reduce((a, b) => Math.min(a, b), Number.POSITIVE_INFINITY);
}

function sumOf(rows: readonly (readonly number[])[]): readonly number[] {
  return rows.reduce((sums, row) => sums.map((sum, index) => sum + (row[index] ?? 0)));
}

function scaledToHighest(values: readonly number[]): number[] | undefined {
  const highest = highestOf(values);
  return highest > 0 ? values.map((value) => (BEST * value) / highest) : undefined;
}

/** The lowest gets 100, and the others less by their excess as a share of the highest: 2, 3 and 4 give 100, 75 and 50. */
function fewestFirst(values: readonly number[]): number[] {
  const highest = highestOf(values);
  const lowest = lowestOf(values);
  return values.map((value) => (highest === 0 ? BEST : BEST * (1 - (value - lowest) / highest)));
}
