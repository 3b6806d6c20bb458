import { BoundedMap } from "../../environment/bounded-map.ts";
import type { Topology } from "./census.ts";
import { labelOf, type NodeState, ZONE_LABEL } from "./node-state.ts";

const REMEMBERED = 256;

/** What follows from the set of nodes and their labels and taints. It is replaced when any of those change. */
export class NodeLayout {
  /** One node from each zone in turn, so that any run of them is a fair sample of the zones. */
  readonly nodes: readonly NodeState[];
  readonly #byLabel = new BoundedMap<string, Map<string | undefined, NodeState[]>>(REMEMBERED);
  readonly #domainCounts = new BoundedMap<string, number>(REMEMBERED);

  constructor(nodes: Iterable<NodeState>) {
    const rounds: NodeState[][] = [];
    for (const zone of groupByLabel(nodes, ZONE_LABEL).values()) {
      for (const [round, node] of zone.entries()) {
        rounds[round] ??= [];
        rounds[round].push(node);
      }
    }
    this.nodes = rounds.flat();
  }

  withLabel(key: string, value: string): readonly NodeState[] {
    const groups = this.#byLabel.get(key) ?? groupByLabel(this.nodes, key);
    this.#byLabel.set(key, groups);
    return groups.get(value) ?? [];
  }

  domainCount(topology: Topology): number {
    const known = this.#domainCounts.get(topology.id);
    if (known !== undefined) return known;
    const domains = new Set(this.nodes.map(({ node }) => topology.domainOf(node)));
    domains.delete(undefined);
    this.#domainCounts.set(topology.id, domains.size);
    return domains.size;
  }
}

function groupByLabel(nodes: Iterable<NodeState>, key: string): Map<string | undefined, NodeState[]> {
  const groups = new Map<string | undefined, NodeState[]>();
  for (const state of nodes) {
    const value = labelOf(state.node, key);
    const group = groups.get(value);
    if (group) group.push(state);
    else groups.set(value, [state]);
  }
  return groups;
}
