import type { ResourceSelector } from "../../api/fleet/policy.ts";
import { matchesSelector } from "../../api/labels.ts";
import type { KubeObject } from "../../api/object.ts";

export const NO_MATCH = 0;
export const BY_KIND = 1;
const BY_LABELS = 2;
const BY_NAME = 3;

function matchOf(selector: ResourceSelector, { apiVersion, kind, metadata }: KubeObject): number {
  if (selector.apiVersion !== apiVersion || selector.kind !== kind) return NO_MATCH;
  if (selector.namespace && selector.namespace !== metadata.namespace) return NO_MATCH;
  if (selector.name) return selector.name === metadata.name ? BY_NAME : NO_MATCH;
  if (selector.labelSelector === undefined) return BY_KIND;
  return matchesSelector(selector.labelSelector, metadata.labels) ? BY_LABELS : NO_MATCH;
}

/** How narrowly the best of the selectors picks the object out: 0 not at all, 1 by kind, 2 by labels, 3 by name. */
export function selectorMatch(selectors: readonly ResourceSelector[], object: KubeObject): number {
  return selectors.reduce((best, selector) => Math.max(best, matchOf(selector, object)), NO_MATCH);
}
