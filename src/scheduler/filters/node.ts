import type { Pod, Taint } from "../../api/types/core-v1.ts";
import {
  FITS,
  fitsHostPorts,
  fitsNodeAffinity,
  fitsTaints,
  hostPortsOf,
  misfitOfShortage,
  shortagesOf,
} from "../../rules/fit.ts";
import { podRequests } from "../../rules/pod-resources.ts";
import { isTolerated } from "../../rules/taints.ts";
import type { Gauge } from "../state/node-state.ts";
import { type Filter, filterBy, lasting } from "./filter.ts";

const CORDON: Taint = { key: "node.kubernetes.io/unschedulable", effect: "NoSchedule" };
const CORDONED = lasting("node(s) were unschedulable", "it is cordoned");
const NOT_NAMED = lasting(
  "node(s) didn't satisfy plugin(s) [NodeAffinity]",
  "the pod's node affinity names other nodes",
);
const WRONG_NAME = lasting("node(s) didn't match the requested node name", "the pod's nodeName is another node");

/** The only nodes that the pod's affinity allows, if it picks them by name as a DaemonSet's pods do. */
export function namedNodesOf({ spec }: Pod): ReadonlySet<string> | undefined {
  const terms = spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
  if (terms === undefined || terms.length === 0) return undefined;
  const names = new Set<string>();
  for (const { matchFields = [] } of terms) {
    const byName = matchFields.find(({ key, operator }) => key === "metadata.name" && operator === "In");
    if (byName === undefined) return undefined;
    for (const name of byName.values ?? []) names.add(name);
  }
  return names;
}

/** The rules that depend on the node alone. Those that the pod gives no cause for are left out. */
export function nodeFilters(pod: Pod): Filter[] {
  const { spec } = pod;
  const filters: Filter[] = [];
  const named = namedNodesOf(pod);
  if (named) filters.push(filterBy("node", ({ name }) => (named.has(name) ? FITS : NOT_NAMED)));
  if (spec.nodeName) filters.push(filterBy("node", ({ name }) => (name === spec.nodeName ? FITS : WRONG_NAME)));
  const toleratesCordon = isTolerated(CORDON, spec.tolerations);
  filters.push(
    filterBy("node", ({ node }) => {
      if (node.spec.unschedulable && !toleratesCordon) return CORDONED;
      return node.spec.taints ? fitsTaints(spec, node) : FITS;
    }),
  );
  if (spec.nodeSelector || spec.affinity?.nodeAffinity) {
    filters.push(filterBy("node", ({ node }) => fitsNodeAffinity(spec, node)));
  }
  return filters;
}

/** Asking for none fits even a node that is over-committed. */
function hasRoom({ allocatable, requested }: Gauge, wanted: number): boolean {
  return wanted === 0 || wanted <= allocatable - requested;
}

/** The rules about what the node's pods have left over. */
export function roomFilters(pod: Pod): Filter[] {
  const requests = podRequests(pod);
  const cpu = requests.get("cpu") ?? 0;
  const memory = requests.get("memory") ?? 0;
  const asksForNothingElse = [...requests.keys()].every((name) => name === "cpu" || name === "memory");
  const resources: Filter = {
    obstacle: "room",
    passes(node) {
      if (node.podCount >= node.podCapacity || !hasRoom(node.cpu, cpu) || !hasRoom(node.memory, memory)) return false;
      return asksForNothingElse || shortagesOf(requests, node.allocatable, node).length === 0;
    },
    misfitsOn: (node) => shortagesOf(requests, node.allocatable, node).map(misfitOfShortage),
  };
  const ports = hostPortsOf(pod.spec);
  if (ports.length === 0) return [resources];
  return [filterBy("room", ({ hostPorts }) => fitsHostPorts(ports, hostPorts)), resources];
}
