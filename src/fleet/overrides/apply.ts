import type { Cluster } from "../../api/fleet/cluster.ts";
import type { OverridePolicy, OverrideRule } from "../../api/fleet/policy.ts";
import { isKubeObject, type KubeObject, keyOf } from "../../api/object.ts";
import { isRecord } from "../../api/values.ts";
import { messageOf } from "../../environment/errors.ts";
import { matchesAffinity } from "../placement/affinity.ts";
import { compareNames } from "../placement/apportion.ts";
import { BY_KIND, NO_MATCH, selectorMatch } from "../placement/selectors.ts";
import { applyOverriders } from "./overriders.ts";

function matchOf({ metadata, spec }: OverridePolicy, object: KubeObject): number {
  if (metadata.namespace && metadata.namespace !== object.metadata.namespace) return NO_MATCH;
  return spec.resourceSelectors?.length ? selectorMatch(spec.resourceSelectors, object) : BY_KIND;
}

/** The last write wins, so the most particular policy goes last: namespaced after cluster-wide, narrow after broad. */
function inOrder(policies: readonly OverridePolicy[], object: KubeObject): OverridePolicy[] {
  return policies
    .map((policy) => ({ policy, scope: policy.metadata.namespace ? 1 : 0, match: matchOf(policy, object) }))
    .filter(({ match }) => match !== NO_MATCH)
    .sort((a, b) => a.scope - b.scope || a.match - b.match || compareNames(a.policy.metadata, b.policy.metadata))
    .map(({ policy }) => policy);
}

function rulesOf({ spec }: OverridePolicy): readonly OverrideRule[] {
  const { overrideRules = [], targetCluster, overriders = {} } = spec;
  return overrideRules.length > 0 ? overrideRules : [{ targetCluster, overriders }];
}

/** Otherwise the right to write an override in one namespace would be the right to write anything in the members. */
function isSameObject(result: unknown, object: KubeObject): result is KubeObject {
  if (!isKubeObject(result) || result.apiVersion !== object.apiVersion || result.kind !== object.kind) return false;
  return result.metadata.name === object.metadata.name && result.metadata.namespace === object.metadata.namespace;
}

function isTextMap(value: unknown): boolean {
  return value == null || (isRecord(value) && Object.values(value).every((text) => typeof text === "string"));
}

function applyRule(object: KubeObject, { overriders }: OverrideRule): KubeObject {
  const result = applyOverriders(object, overriders);
  if (!isSameObject(result, object)) throw new Error("it may not change the apiVersion, kind, name or namespace");
  const { labels, annotations } = result.metadata;
  if (![labels, annotations].every(isTextMap)) throw new Error("labels and annotations must be maps of strings");
  return result;
}

/** The object as one member should have it. Throws, naming the policy, if an override cannot be applied. */
export function applyOverrides(object: KubeObject, cluster: Cluster, policies: readonly OverridePolicy[]): KubeObject {
  let result = object;
  for (const policy of inOrder(policies, object)) {
    try {
      const rules = rulesOf(policy).filter(({ targetCluster }) => matchesAffinity(cluster, targetCluster));
      result = rules.reduce(applyRule, result);
    } catch (cause) {
      throw new Error(`${policy.kind} ${keyOf(policy)} cannot be applied: ${messageOf(cause)}`, { cause });
    }
  }
  return result;
}
