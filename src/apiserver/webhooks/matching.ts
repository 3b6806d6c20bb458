/** Which requests a webhook or a policy is about. */
import { notFound } from "../../api/errors.ts";
import { matchesSelector, requirementsOf } from "../../api/labels.ts";
import { isKubeObject } from "../../api/object.ts";
import type { MatchResources, NamedRuleWithOperations } from "../../api/types/admissionregistration-v1.ts";
import { Namespaces, Pods } from "../../api/types/core-v1.ts";
import type { LabelSelector } from "../../api/types/meta-v1.ts";
import type { Admission } from "../admission.ts";
import { collectionOf } from "../registry.ts";
import type { Resource } from "../resource.ts";

type Rules = readonly NamedRuleWithOperations[];

/** Nothing may stand between an administrator and the removal of a broken webhook or policy. */
export function isExempt(admission: Admission): boolean {
  return admission.resource.type.group === "admissionregistration.k8s.io" || completesEviction(admission);
}

/** The server deletes an evicted pod through its own client. What users can refuse is the eviction. */
function completesEviction({ operation, previous, user }: Admission): boolean {
  const isServer = user.name === "system:apiserver" && user.groups.includes("system:masters") && !user.impersonator;
  return isServer && operation === "DELETE" && Pods.is(previous);
}

export function isAboutNamespace({ resource }: Admission): boolean {
  return resource.type.group === "" && resource.type.plural === Namespaces.plural;
}

/** The version of the resource in which the criteria ask to see the request, or undefined if they do not match it. */
export function matchedResource(admission: Admission, criteria: MatchResources): Resource | undefined {
  const { resourceRules, excludeResourceRules, matchPolicy, objectSelector, namespaceSelector } = criteria;
  const resource = resourceRules ? versionNamedBy(resourceRules, admission, matchPolicy) : admission.resource;
  if (resource === undefined) return undefined;
  if (excludeResourceRules && versionNamedBy(excludeResourceRules, admission, matchPolicy)) return undefined;
  return selectsObject(objectSelector, admission) && selectsNamespace(namespaceSelector, admission)
    ? resource
    : undefined;
}

function versionNamedBy(rules: Rules, admission: Admission, matchPolicy: string | undefined): Resource | undefined {
  const relevant = rules.filter((rule) => coversRequest(rule, admission));
  if (relevant.some((rule) => coversVersion(rule, admission.resource))) return admission.resource;
  if (relevant.length === 0 || matchPolicy !== "Equivalent") return undefined;
  const equivalents = equivalentsOf(admission);
  return relevant.flatMap((rule) => equivalents.filter((resource) => coversVersion(rule, resource)))[0];
}

/** The other groups and versions in which the same objects are served. */
function equivalentsOf({ server, resource }: Admission): Resource[] {
  const isSame = (other: Resource): boolean =>
    other.type.plural === resource.type.plural && collectionOf(other) === collectionOf(resource);
  return server.registry.all().filter(isSame);
}

function allows(patterns: readonly string[] | undefined, value: string): boolean {
  return patterns?.some((pattern) => pattern === "*" || pattern === value) ?? false;
}

function coversVersion({ apiGroups, apiVersions }: NamedRuleWithOperations, { type }: Resource): boolean {
  return allows(apiGroups, type.group) && allows(apiVersions, type.version);
}

function coversRequest(rule: NamedRuleWithOperations, admission: Admission): boolean {
  const { operations, resources = [], resourceNames = [], scope = "*" } = rule;
  const { operation, resource, subresource = "", name } = admission;
  // `*` is every resource but no subresource. `pods/*` is pods and all of theirs.
  const coversPath = (pattern: string): boolean => {
    const [plural = "", part = ""] = pattern.split("/");
    return allows([plural], resource.type.plural) && allows([part], subresource);
  };
  return (
    allows(operations, operation) &&
    allows([scope], resource.type.namespaced ? "Namespaced" : "Cluster") &&
    resources.some(coversPath) &&
    (resourceNames.length === 0 || resourceNames.includes(name))
  );
}

function selectsAll(selector: LabelSelector | undefined): boolean {
  return selector === undefined || requirementsOf(selector).length === 0;
}

/** Either state counts, so that removing a label is no way around a check. */
function selectsObject(selector: LabelSelector | undefined, { object, previous }: Admission): boolean {
  if (selectsAll(selector)) return true;
  return [object, previous].some((each) => isKubeObject(each) && matchesSelector(selector, each.metadata.labels));
}

function selectsNamespace(selector: LabelSelector | undefined, admission: Admission): boolean {
  if (selectsAll(selector)) return true;
  const { server, namespace, subresource, object, previous } = admission;
  if (isAboutNamespace(admission)) {
    const itself = subresource === undefined && isKubeObject(object) ? object : previous;
    return matchesSelector(selector, itself?.metadata.labels);
  }
  if (!namespace) return true;
  const found = server.reader.get(Namespaces, { name: namespace });
  if (found === undefined) throw notFound(Namespaces, namespace);
  return matchesSelector(selector, found.metadata.labels);
}
