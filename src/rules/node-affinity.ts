import { hasLabels, matchesRequirements } from "../api/labels.ts";
import type { Node, NodeSelector, NodeSelectorTerm, PodSpec } from "../api/types/core-v1.ts";

/** A term with no requirements matches no node. */
export function matchesTerm({ matchExpressions = [], matchFields = [] }: NodeSelectorTerm, node: Node): boolean {
  if (matchExpressions.length === 0 && matchFields.length === 0) return false;
  if (!matchesRequirements(matchExpressions, node.metadata.labels)) return false;
  return matchFields.length === 0 || matchesRequirements(matchFields, { "metadata.name": node.metadata.name });
}

/** One matching term is enough. An absent selector matches every node. */
export function matchesNodeSelector(selector: NodeSelector | undefined, node: Node): boolean {
  return selector === undefined || selector.nodeSelectorTerms.some((term) => matchesTerm(term, node));
}

/** Whether the node satisfies both the pod's `nodeSelector` and its required node affinity. */
export function matchesNodeAffinity({ nodeSelector, affinity }: PodSpec, node: Node): boolean {
  if (nodeSelector !== undefined && !hasLabels(nodeSelector, node.metadata.labels)) return false;
  return matchesNodeSelector(affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution, node);
}

/** The sum of the weights of the preferred terms that the node matches. */
export function preferredNodeWeight({ affinity }: PodSpec, node: Node): number {
  let sum = 0;
  for (const { weight, preference } of affinity?.nodeAffinity?.preferredDuringSchedulingIgnoredDuringExecution ?? []) {
    if (matchesTerm(preference, node)) sum += weight;
  }
  return sum;
}
