import { stringifyJson } from "../../api/json.ts";
import { hasLabels, type Requirement, requirementsOf, type Selector } from "../../api/labels.ts";
import { controllerOf, keyOfRef } from "../../api/object.ts";
import type { Node, Pod, Service, TopologySpreadConstraint } from "../../api/types/core-v1.ts";
import { own } from "../../api/values.ts";
import type { Indexer } from "../../reconcile/indexes.ts";
import { matchesNodeAffinity } from "../../rules/node-affinity.ts";
import { untoleratedTaint } from "../../rules/taints.ts";
import type { Catalog } from "./catalog.ts";
import type { Topology } from "./census.ts";
import { HOSTNAME_LABEL, labelOf, ZONE_LABEL } from "./node-state.ts";
import { namespaceOf, type PodQuery } from "./pod-query.ts";

/** A topology spread constraint, resolved into which pods it counts and on which nodes. */
export type Spread = {
  readonly topologyKey: string;
  readonly maxSkew: number;
  readonly minDomains: number;
  readonly query: PodQuery;
  readonly topology: Topology;
};

/** How the replicas of a workload are spread when they state no constraints. */
const DEFAULT_SKEWS = [
  { topologyKey: HOSTNAME_LABEL, maxSkew: 3 },
  { topologyKey: ZONE_LABEL, maxSkew: 5 },
];

/** One pair of its selector is enough to find a Service from a pod's labels. */
const bySelectedLabel: Indexer<Service> = ({ metadata, spec }) => {
  const [pair] = Object.entries(spec.selector ?? {});
  return pair ? [`${metadata.namespace}/${pair[0]}=${pair[1]}`] : [];
};

/** Only nodes that have the keys of all these constraints take part in any of them. */
export function statedSpreads(pod: Pod, whenUnsatisfiable: "DoNotSchedule" | "ScheduleAnyway"): Spread[] {
  const constraints = pod.spec.topologySpreadConstraints?.filter(
    (each) => each.whenUnsatisfiable === whenUnsatisfiable,
  );
  if (constraints === undefined) return [];
  const requiredKeys = constraints.map(({ topologyKey }) => topologyKey);
  return constraints.map((constraint) => resolve(pod, constraint, requiredKeys));
}

export function defaultSpreads(pod: Pod, catalog: Catalog): Spread[] {
  const matchExpressions = [...serviceRequirements(pod, catalog), ...requirementsOf(ownerSelector(pod, catalog) ?? {})];
  if (matchExpressions.length === 0) return [];
  const shared = { labelSelector: { matchExpressions }, whenUnsatisfiable: "ScheduleAnyway" };
  return DEFAULT_SKEWS.map((skew) => resolve(pod, { ...skew, ...shared }, []));
}

function resolve(pod: Pod, constraint: TopologySpreadConstraint, requiredKeys: readonly string[]): Spread {
  const { topologyKey, maxSkew, minDomains = 1 } = constraint;
  const query = { selector: selectorOf(pod, constraint), namespaces: [namespaceOf(pod)], skipsTerminating: true };
  return { topologyKey, maxSkew, minDomains, query, topology: topologyOf(pod, constraint, requiredKeys) };
}

/** Unlike elsewhere, an empty selector counts no pods. */
function selectorOf(pod: Pod, { labelSelector, matchLabelKeys = [] }: TopologySpreadConstraint): Selector | undefined {
  if (labelSelector === undefined) return undefined;
  const matchExpressions = requirementsOf(labelSelector);
  for (const key of matchLabelKeys) {
    const value = own(pod.metadata.labels, key);
    if (value !== undefined) matchExpressions.push({ key, operator: "In", values: [value] });
  }
  return matchExpressions.length > 0 ? { matchExpressions } : undefined;
}

function topologyOf({ spec }: Pod, constraint: TopologySpreadConstraint, requiredKeys: readonly string[]): Topology {
  const { topologyKey, nodeAffinityPolicy = "Honor", nodeTaintsPolicy = "Ignore" } = constraint;
  const nodeAffinity = spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  const affinity = nodeAffinityPolicy === "Honor" && [spec.nodeSelector, nodeAffinity];
  const tolerations = nodeTaintsPolicy === "Honor" && (spec.tolerations ?? []);
  const takesPart = (node: Node): boolean => {
    if (affinity && !matchesNodeAffinity(spec, node)) return false;
    if (tolerations && untoleratedTaint(node.spec.taints, tolerations)) return false;
    return requiredKeys.every((key) => labelOf(node, key) !== undefined);
  };
  return {
    id: stringifyJson([topologyKey, requiredKeys, affinity, tolerations]),
    domainOf: (node) => (takesPart(node) ? labelOf(node, topologyKey) : undefined),
  };
}

function serviceRequirements(pod: Pod, { services }: Catalog): Requirement[] {
  const { namespace, labels = {} } = pod.metadata;
  const index = services.index(bySelectedLabel);
  return Object.entries(labels)
    .flatMap(([key, value]) => index.get(`${namespace}/${key}=${value}`))
    .filter(({ spec }) => hasLabels(spec.selector ?? {}, labels))
    .flatMap(({ spec }) => requirementsOf({ matchLabels: spec.selector }));
}

function ownerSelector(pod: Pod, catalog: Catalog): Selector | undefined {
  const owner = controllerOf(pod);
  if (owner === undefined) return undefined;
  const key = keyOfRef({ namespace: pod.metadata.namespace, name: owner.name });
  switch (`${owner.apiVersion} ${owner.kind}`) {
    case "v1 ReplicationController":
      return { matchLabels: catalog.replicationControllers.get(key)?.spec.selector };
    case "apps/v1 ReplicaSet":
      return catalog.replicaSets.get(key)?.spec.selector;
    case "apps/v1 StatefulSet":
      return catalog.statefulSets.get(key)?.spec.selector;
    default:
      return undefined;
  }
}
